server.address: 127.0.0.1
spring:
  main.banner-mode: off
  security.user: { name: ann, password: secret }
springdoc.api-docs.enabled: false
management:
  endpoints.web.exposure.include: ratelimit
  endpoint.ratelimit.access: unrestricted
ratelimit:
  store: memory
  policies.api:
    paths: /api/**
    limits.minute: 10/min
  policies.second:
    paths: /api/**
    limits.hour: 100/h
    ban: { statuses: [401, 429], after: 100/10m, duration: 1h, key: ip }
