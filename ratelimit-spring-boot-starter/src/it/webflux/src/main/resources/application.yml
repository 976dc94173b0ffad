server: { address: 127.0.0.1, port: 0, shutdown: immediate }
spring.reactor.netty.shutdown-quiet-period: 0s
logging.file.name: target/shop-${PID}.log
spring.main.cloud-platform: kubernetes
spring.security.user.password: secret
management:
  endpoints.web.exposure.include: "*"
  endpoint.ratelimit.access: unrestricted

ratelimit:
  trusted-proxies: 127.0.0.1
  policies:
    sign-in:
      paths: /login
      methods: POST
      stage: before-authentication
      refund-on: ${sign-in.outcome:2xx}
      limits.user: { rate: 3/15m, key: "param:username" }
    door:
      paths: [/chat, /refused]
      stage: before-authentication
      response.request-id: true
      limits.address: 100k/h
      failed-authentications: 1/h
    chat:
      paths: /chat
      max-wait: 20s
      units.tokens.cost: "param:max_tokens"
      limits:
        tokens: { rate: 1000k/day, unit: tokens, key: "param:model" }
        bytes: { rate: 1000k/day, unit: response-bytes, key: "param:model" }
        pace: { rate: 200/s, burst: 5, key: "param:model", report: never }
        slots: { concurrent: 2, key: "bean:model" }
    refused:
      paths: /refused
      response.body: exception
      limits.none: 0/min
