# An accounting API: limits for each app and tenant, beneath one for the app. The caller is the app.
ratelimit.policies:
  ledger:
    paths: /**
    on-missing-key: refuse
    response:
      headers: none
      refusal-headers: { X-Rate-Limit-Problem: "{name}" }
    limits:
      concurrent:
        concurrent: 5
        key: [caller, "header:X-Tenant-Id"]
      minute:
        rate: 60/min
        key: [caller, "header:X-Tenant-Id"]
        response.extra-headers: { X-MinLimit-Remaining: "{remaining}" }
      day:
        rate: 5000/24h
        key: [caller, "header:X-Tenant-Id"]
        response.extra-headers: { X-DayLimit-Remaining: "{remaining}" }
      app-minute:
        rate: 10000/min
        response.extra-headers: { X-AppMinLimit-Remaining: "{remaining}" }
