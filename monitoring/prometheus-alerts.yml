# Alert rules for ratelimit. Add this file to rule_files in prometheus.yml.
groups:
  - name: ratelimit
    rules:
      - alert: RateLimitStoreOutage
        expr: sum by (job) (ratelimit_store_outage) > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.job }}: Redis is away for {{ $value }} of its instances"
          description: Each policy now follows its on-outage setting. The ratelimit health contribution gives the reason.

      - alert: RateLimitRequestsUnavailable
        expr: sum by (job, policy) (rate(ratelimit_decisions_total{outcome="unavailable"}[2m])) > 0
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.job }}: the policy {{ $labels.policy }} answers 503"
          description: The policy refuses all requests while it cannot count them. Bring Redis back, or change its on-outage setting.

      # A Redis that fails now and then is never away for two minutes on end.
      - alert: RateLimitStoreUnreliable
        expr: |
          sum by (job) (rate(ratelimit_store_local_decisions_total[5m]))
            / sum by (job) (rate(ratelimit_store_latency_seconds_count[5m])) > 0.01
          unless sum by (job) (min_over_time(ratelimit_store_outage[2m])) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job }}: {{ $value | humanizePercentage }} of decisions are made without Redis"
          description: Redis often misses ratelimit.redis.timeout, so instances count on their own. Check its load and the network.

      - alert: RateLimitStoreSlow
        expr: |
          sum by (job) (rate(ratelimit_store_latency_seconds_sum[5m]))
            / sum by (job) (rate(ratelimit_store_latency_seconds_count[5m])) > 0.02
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job }}: a decision takes {{ $value | humanizeDuration }} on average"
          description: Every limited request waits this long. Check the load on Redis and the network.

      - alert: RateLimitManyRefusals
        expr: |
          sum by (job, policy, limit) (rate(ratelimit_decisions_total{outcome="refused"}[5m]))
            / sum by (job, policy, limit) (rate(ratelimit_decisions_total{outcome=~"admitted|refused"}[5m])) > 0.25
          and sum by (job, policy, limit) (rate(ratelimit_decisions_total{outcome="refused"}[5m])) > 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job }}: {{ $labels.policy }}.{{ $labels.limit }} refuses {{ $value | humanizePercentage }} of its requests"
          description: A caller sends far too much, or the limit is too low. The console shows who is refused most.

      - alert: RateLimitUsageForgotten
        expr: sum by (job) (increase(ratelimit_memory_forgotten_total[10m])) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job }}: usage was dropped for lack of memory"
          description: Some callers got a fresh budget too early. Give the limiter more memory, or use Redis.
