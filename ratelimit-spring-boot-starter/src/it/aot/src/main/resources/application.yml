server: { address: 127.0.0.1, port: 0, shutdown: immediate }
management:
  endpoints.web.exposure.include: health, ratelimit
  endpoint.ratelimit.access: unrestricted
  endpoint.health.show-details: always
ratelimit.policies.api: { paths: GET /api/**, limits.hour: 1/h }
