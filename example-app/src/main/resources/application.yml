server:
  address: 127.0.0.1 # The demo credentials let anyone in.

spring:
  application.name: example-app
  main.banner-mode: off
  messages.fallback-to-system-locale: false

management:
  endpoints.web.exposure.include: health, prometheus, ratelimit
  endpoint.ratelimit.access: unrestricted # ConsoleConfiguration keeps it to this machine.

ratelimit:
  store: memory # For Redis: --ratelimit.store=redis --spring.data.redis.host=...

  policies:
    # A window for each connection, and failed sign-ins for each address.
    ordering:
      paths: /ordering/**
      exclude-paths: /ordering/oauth/token
      response: { body: envelope }
      limits:
        minute: { algorithm: fixed-window, rate: 120/min }
      failed-authentications: { algorithm: fixed-window, rate: 30/min }

    token-endpoint:
      paths: /ordering/oauth/token
      stage: before-authentication
      response: { body: oauth }
      limits:
        address: { algorithm: fixed-window, rate: 20/min }

    # A sliding minute and a monthly quota, by plan.
    rates:
      paths: /rates/**
      exclude-paths: /rates/dashboard
      free-paths: /rates/quota
      plans: [free, pro, business, enterprise]
      response: { headers: x-ratelimit, request-id: true }
      limits:
        minute:
          algorithm: sliding-window
          rate: 100/min
          plans: { pro: 1000/min, business: 10000/min, enterprise: 10000/min }
          response:
            url: https://rateflowapi.com/errors/rate-limit-exceeded
            title: Rate Limit Exceeded
            message: You have exceeded your plan's requests per minute. Retry after {wait}.
        monthly:
          algorithm: quota
          rate: 2000/month
          plans: { pro: 50000/month, business: 300000/month, enterprise: 300000/month }
          report: never
          thresholds: 80%
          response:
            url: https://rateflowapi.com/errors/quota-exceeded
            title: Quota Exceeded
            message: You have exceeded your monthly API quota.

    # Read and write budgets for each restaurant, and a limit for each address.
    booking:
      paths: /booking/**
      response:
        body: envelope
        url: https://docs.useservice.app/api/errors#rate_limited
      limits:
        read:        { algorithm: leaky-bucket, rate: 2/s, burst: 60, methods: read, resource: read }
        read-daily:  { algorithm: quota, rate: 25000/day, methods: read, resource: read }
        write:       { algorithm: leaky-bucket, rate: 1/s, burst: 20, methods: write, resource: write }
        write-daily: { algorithm: quota, rate: 2000/day, methods: write, resource: write }
        ip:          { rate: 10/s, burst: 200, key: ip, resource: ip, report: on-refusal }

    # A token bucket whose size depends on the kind of caller. ProgramsController attaches it.
    programs:
      plans: [member, anonymous, public-key]
      response: { headers: none, retry-after: false }
      limits:
        bucket:
          rate: 100/min
          burst: 300
          plans:
            anonymous:  { rate: 5/h, burst: 5 }
            public-key: { rate: 300/min, burst: 600 }

    # An AI API. max_tokens is reserved, and AssistantController reports the true count.
    assistant:
      paths: /assistant/**
      free-paths: /assistant/usage
      plans: [starter, scale]
      on-missing-key: address # The handler refuses a request with no model.
      response: { headers: none, body: exception }
      units:
        tokens: { cost: "param:max_tokens", default-cost: 1000 }
      limits:
        requests:
          algorithm: token-bucket
          rate: 60/min
          key: [caller, "param:model"]
          plans: { scale: 600/min }
          response.extra-headers:
            x-ratelimit-limit-requests: "{limit}"
            x-ratelimit-remaining-requests: "{remaining}"
            x-ratelimit-reset-requests: "{reset:duration}"
        tokens:
          algorithm: token-bucket
          rate: 10k/min
          unit: tokens
          key: [caller, "param:model"]
          plans: { scale: 200k/min }
          refund-on: [4xx, 5xx] # With no answer, no tokens were used.
          response.extra-headers:
            x-ratelimit-limit-tokens: "{limit}"
            x-ratelimit-remaining-tokens: "{remaining}"
            x-ratelimit-reset-tokens: "{reset:duration}"
        key:
          rate: 40/min
          key: [caller, "claim:key"]
          plans: { scale: unlimited }
        monthly:
          rate: 1000k/month
          unit: tokens
          plans: { scale: { rate: 50000k/month, overage: allow } }
          refund-on: [4xx, 5xx]
        at-once:
          concurrent: 3
          plans: { scale: 20 }
