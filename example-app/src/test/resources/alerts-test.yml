# For `promtool test rules`. In each case the job "sick" has the fault, and the job "well" stays just short of it.
rule_files: [../../../../monitoring/prometheus-alerts.yml]
evaluation_interval: 1m

tests:
  - interval: 1m
    input_series:
      - { series: 'ratelimit_store_outage{job="sick",instance="a"}', values: 0 1 1 1 1 0 }
      - { series: 'ratelimit_store_outage{job="sick",instance="b"}', values: 0 0 0 0 0 0 }
      - { series: 'ratelimit_store_outage{job="well",instance="a"}', values: 0 1 0 1 0 0 }
    alert_rule_test:
      - alertname: RateLimitStoreOutage
        eval_time: 3m
        exp_alerts:
          - exp_labels: { job: sick, severity: critical }
            exp_annotations:
              summary: "sick: Redis is away for 1 of its instances"
              description: Each policy now follows its on-outage setting. The ratelimit health contribution gives the reason.
      - { alertname: RateLimitStoreOutage, eval_time: 5m, exp_alerts: [] }

  - interval: 30s
    input_series:
      - { series: 'ratelimit_decisions_total{job="sick",policy="api",limit="minute",outcome="unavailable"}', values: 0+5x12 }
      - { series: 'ratelimit_decisions_total{job="well",policy="api",limit="minute",outcome="unavailable"}', values: 0 5+0x12 }
    alert_rule_test:
      - alertname: RateLimitRequestsUnavailable
        eval_time: 4m
        exp_alerts:
          - exp_labels: { job: sick, policy: api, severity: critical }
            exp_annotations:
              summary: "sick: the policy api answers 503"
              description: The policy refuses all requests while it cannot count them. Bring Redis back, or change its on-outage setting.

  - interval: 1m
    input_series:
      - { series: 'ratelimit_store_latency_seconds_count{job="sick"}', values: 0+1000x20 }
      - { series: 'ratelimit_store_latency_seconds_sum{job="sick"}', values: 0+30x20 }
      - { series: 'ratelimit_store_local_decisions_total{job="sick"}', values: 0+50x20 }
      - { series: 'ratelimit_store_latency_seconds_count{job="well"}', values: 0+1000x20 }
      - { series: 'ratelimit_store_latency_seconds_sum{job="well"}', values: 0+19x20 }
      - { series: 'ratelimit_store_local_decisions_total{job="well"}', values: 0+9x20 }
      # An outage has an alert of its own.
      - { series: 'ratelimit_store_latency_seconds_count{job="away"}', values: 0+1000x20 }
      - { series: 'ratelimit_store_local_decisions_total{job="away"}', values: 0+1000x20 }
      - { series: 'ratelimit_store_outage{job="away"}', values: 1+0x20 }
    alert_rule_test:
      - alertname: RateLimitStoreUnreliable
        eval_time: 15m
        exp_alerts:
          - exp_labels: { job: sick, severity: warning }
            exp_annotations:
              summary: "sick: 5% of decisions are made without Redis"
              description: Redis often misses ratelimit.redis.timeout, so instances count on their own. Check its load and the network.
      - alertname: RateLimitStoreSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: { job: sick, severity: warning }
            exp_annotations:
              summary: "sick: a decision takes 30ms on average"
              description: Every limited request waits this long. Check the load on Redis and the network.

  - interval: 1m
    input_series:
      - { series: 'ratelimit_decisions_total{job="sick",policy="api",limit="minute",outcome="admitted"}', values: 0+600x20 }
      - { series: 'ratelimit_decisions_total{job="sick",policy="api",limit="minute",outcome="refused"}', values: 0+400x20 }
      - { series: 'ratelimit_decisions_total{job="well",policy="api",limit="minute",outcome="admitted"}', values: 0+800x20 }
      - { series: 'ratelimit_decisions_total{job="well",policy="api",limit="minute",outcome="refused"}', values: 0+200x20 }
      - { series: 'ratelimit_decisions_total{job="well",policy="api",limit="minute",outcome="shadow_refused"}', values: 0+900x20 }
      # Most of very little traffic.
      - { series: 'ratelimit_decisions_total{job="well",policy="sign-in",limit="name",outcome="admitted"}', values: 0+1x20 }
      - { series: 'ratelimit_decisions_total{job="well",policy="sign-in",limit="name",outcome="refused"}', values: 0+9x20 }
    alert_rule_test:
      - alertname: RateLimitManyRefusals
        eval_time: 15m
        exp_alerts:
          - exp_labels: { job: sick, policy: api, limit: minute, severity: warning }
            exp_annotations:
              summary: "sick: api.minute refuses 40% of its requests"
              description: A caller sends far too much, or the limit is too low. The console shows who is refused most.

  - interval: 1m
    input_series:
      - { series: 'ratelimit_memory_forgotten_total{job="sick"}', values: 0 0 0 7+0x20 }
      - { series: 'ratelimit_memory_forgotten_total{job="well"}', values: 7+0x23 }
    alert_rule_test:
      - alertname: RateLimitUsageForgotten
        eval_time: 5m
        exp_alerts:
          - exp_labels: { job: sick, severity: warning }
            exp_annotations:
              summary: "sick: usage was dropped for lack of memory"
              description: Some callers got a fresh budget too early. Give the limiter more memory, or use Redis.
      - { alertname: RateLimitUsageForgotten, eval_time: 20m, exp_alerts: [] }
