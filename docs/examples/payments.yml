# A payments API. Your CallerResolver gives the account, on the plan "live" or "sandbox".
ratelimit:
  response:
    headers: none
    body: envelope
    refusal-headers: { X-Rate-Limited-Reason: "{name}" }

  policies:
    account:
      paths: /v1/**
      plans: [live, sandbox]
      limits:
        global-rate:          { rate: 100/s, plans: { sandbox: 25/s } }
        endpoint-rate:        { rate: 25/s, key: [caller, route] }
        global-concurrency:   { concurrent: 30 }
        endpoint-concurrency: { concurrent: 10, key: [caller, route] }

    payment:
      paths: /v1/payments/{id}/**
      methods: write
      limits:
        # With the caller in the key, one account cannot use up another's payment.
        resource-specific: { rate: 1000/h, key: [caller, "path:id"] }
