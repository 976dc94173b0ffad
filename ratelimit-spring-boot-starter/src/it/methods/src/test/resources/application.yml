server.address: 127.0.0.1
spring.activemq.broker-url: vm://consumer?broker.persistent=false&broker.useJmx=false
ratelimit:
  redis.timeout: 10s
  policies:
    rest: { max-wait: 0s, limits: { hour: 10/h, slots.concurrent: 1 } }
    reactive: { max-wait: 0s, limits: { hour: 10/h, slots.concurrent: 1 } }
