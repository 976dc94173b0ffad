# A code host: an hourly budget that the headers describe, and three more that stay out of them.
# The caller is the signed-in user. Anyone else is counted by address, on the plan "anonymous".
ratelimit.policies:
  code-host:
    paths: /**
    free-paths: /rate_limit
    plans: [user, anonymous]
    response:
      status: 403
      headers: x-ratelimit
      extra-headers: { X-RateLimit-Used: "{used}" }
      template: '{"message": "{message}"}'
    units:
      points: { cost: { read: 1, write: 5 } }
    limits:
      hourly:  { algorithm: fixed-window, rate: 5000/h, plans: { anonymous: 60/h }, resource: core }
      points:  { rate: 900/min, unit: points, key: [caller, route], report: never }
      time:    { rate: 90k/min, unit: milliseconds, report: never }
      at-once: { concurrent: 100, report: never }
