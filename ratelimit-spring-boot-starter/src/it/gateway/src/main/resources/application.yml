server: { address: 127.0.0.1, port: 0, shutdown: immediate }
spring.reactor.netty.shutdown-quiet-period: 0s

spring.cloud.gateway.server.webflux:
  globalcors.cors-configurations."[/chat]": { allowed-origins: "https://shop.example", allowed-methods: POST }
  routes:
    - { id: models, uri: "${backend}", predicates: ["Path=/chat,/completions,/images,/stream,/private,/api/**"] }
    - { id: orders, uri: "${backend}", predicates: ["Path=/shop/orders/{id}"] }
    - { id: items, uri: "${backend}", predicates: ["Path=/shop/items/{id}"] }
    - { id: beta, uri: "${backend}", predicates: ["Header=Beta"] }
    - { id: old, uri: "forward:/report", predicates: ["Path=/old-report"] }

ratelimit.policies:
  chat:
    paths: /chat
    units.tokens: { cost: "param:max_tokens", final-cost: "response-header:X-Tokens-Used" }
    limits.tokens: { rate: 1000/h, unit: tokens, key: "param:model" }
  completions:
    paths: POST /completions
    units.tokens: { default-cost: 500, final-cost: "response-body:usage.total_tokens" }
    limits.tokens: { rate: 1000/h, unit: tokens }
  images:
    paths: /images
    units.credits.cost: 500
    limits.credits: { rate: 1000/h, unit: credits }
  stream:
    paths: /stream
    limits.slots.concurrent: 1
  shop:
    paths: /shop/**
    limits.each: { rate: 1/h, key: [ip, route] }
  api:
    paths: /api/**
    limits.all: 10/h
  private:
    paths: /private
    failed-authentications: 1/h
