ratelimit.policies.chat:
  paths: /chat/**
  units:
    tokens: { cost: "param:maxTokens", default-cost: 1000 }
  limits:
    tokens:  { rate: 10k/min, burst: 10k, unit: tokens, refund-on: [4xx, 5xx] }
    at-once: { concurrent: 3 }
