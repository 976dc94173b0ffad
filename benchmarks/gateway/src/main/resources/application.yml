spring.cloud.gateway.server.webflux.routes:
  - { id: api, uri: "no://op", predicates: ["Path=/path"] }
---
spring.config.activate.on-profile: "!ours"
spring.autoconfigure.exclude: dev.ratelimit.spring.autoconfigure.RateLimitAutoConfiguration
---
spring.config.activate.on-profile: ours
proof: RateLimit-Remaining
ratelimit.policies.api:
  paths: /path
  limits.bucket: { rate: 1/s, burst: 100000000 }
---
spring.config.activate.on-profile: peer
proof: X-RateLimit-Remaining
spring.cloud.gateway.server.webflux.default-filters:
  - name: RequestRateLimiter
    args:
      key-resolver: "#{@peerAccounts}"
      redis-rate-limiter.replenishRate: 1
      redis-rate-limiter.burstCapacity: 100000000
