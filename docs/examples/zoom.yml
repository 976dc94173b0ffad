# After Zoom's limits as published at marketplace.zoom.us/docs/api-reference/rate-limits and explained in its developer
# forum, for a few of its routes. Your CallerResolver gives the account, on the plan "pro" or "business".
ratelimit:
  response:
    headers: none
    template: '{"code": 429, "message": "{message}"}'

  policies:
    # Whatever is in no other category.
    light:
      paths: /v2/**
      fallback: true
      plans: [pro, business]
      response.extra-headers: { X-RateLimit-Category: Light }
      limits:
        second: { rate: 30/s, plans: { business: 80/s } }
        # One change at a time to each user.
        lock: { concurrent: 1, methods: write, key: [caller, "path:userId"], on-missing-key: skip }

    medium:
      paths: ["/v2/users/{userId}/meetings", "/v2/chat/**"]
      plans: [pro, business]
      response.extra-headers: { X-RateLimit-Category: Medium }
      limits:
        second: { rate: 20/s, plans: { business: 60/s } }
        meetings:
          algorithm: quota
          rate: 100/day
          methods: POST
          key: [caller, "path:userId"]
          on-missing-key: skip
          response.message: This user may create {limit} meetings a day. Try again at {reset:iso}.

    heavy:
      paths: /v2/report/**
      plans: [pro, business]
      response.extra-headers: { X-RateLimit-Category: Heavy }
      limits:
        second: { rate: 10/s, plans: { business: 40/s } }

    resource-intensive:
      paths: /v2/metrics/**
      plans: [pro, business]
      response.extra-headers: { X-RateLimit-Category: Resource-intensive }
      limits:
        minute: { rate: 10/min, plans: { business: 20/min } }

    # The last two categories share a day.
    daily:
      paths: [/v2/report/**, /v2/metrics/**]
      plans: [pro, business]
      response:
        extra-headers: { X-RateLimit-Limit: "{limit}", X-RateLimit-Remaining: "{remaining}" }
        refusal-headers: { X-RateLimit-Type: Daily-limit, Retry-After: "{wait:iso}" }
      limits:
        day: { algorithm: quota, rate: 30000/day, plans: { business: 60000/day } }
