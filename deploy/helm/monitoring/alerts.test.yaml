# For `promtool test rules`. Each case lists all that fires, so it also shows what stays quiet.
rule_files: [alerts.yaml]
tests:
  - name: a busy cluster is quiet
    interval: 1m
    input_series:
      - { series: 'up{job="inquest", instance="server"}', values: 1+0x60 }
      - { series: 'inquest_accepting_runs{instance="server"}', values: 1+0x60 }
      - { series: 'inquest_runs_queued{instance="server"}', values: 900+0x60 }
      - { series: 'inquest_runs_ready{instance="server"}', values: 50+0x60 }
      - { series: 'inquest_runs_ready{instance="worker"}', values: 50+0x60 }
      - { series: 'inquest_run_slots{instance="server"}', values: 0+0x60 }
      - { series: 'inquest_run_slots{instance="worker"}', values: 64+0x60 }
      - { series: 'inquest_oldest_queued_run_seconds{instance="server"}', values: 600+0x60 }
      - { series: 'inquest_runs_ended_total{status="complete"}', values: 0+70x60 }
      - { series: 'inquest_runs_ended_total{status="partial"}', values: 0+25x60 }
      - { series: 'inquest_runs_ended_total{status="failed"}', values: 0+5x60 }
      - { series: 'inquest_http_requests_total{route="/v1/runs", status="429"}', values: 0+100x60 }
      - { series: 'inquest_http_requests_total{route="/readyz", status="503"}', values: 0+12x60 }
      - { series: 'inquest_http_connections{instance="server"}', values: 2000+0x60 }
    promql_expr_test:
      - { expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 50m, exp_samples: [] }

  - name: no node answers
    interval: 1m
    input_series:
      - { series: 'up{job="inquest", instance="server"}', values: 0+0x60 }
    promql_expr_test:
      - { expr: *firing, eval_time: 3m, exp_samples: [] }
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - { labels: '{alertname="InquestDown"}', value: 1 }
          - { labels: '{alertname="InquestNodeDown"}', value: 1 }

  - name: the database is away
    interval: 1m
    input_series:
      - { series: 'up{job="inquest", instance="server"}', values: 1+0x60 }
      - { series: 'inquest_accepting_runs{instance="server"}', values: 0+0x60 }
      - { series: 'inquest_http_requests_total{route="/v1/runs", status="503"}', values: 0+3x60 }
      - { series: 'inquest_http_requests_total{route="/healthz", status="200"}', values: 0+100x60 }
      - { series: 'inquest_http_connections{instance="server"}', values: 4096+0x60 }
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - { labels: '{alertname="InquestDatabaseUnreachable"}', value: 1 }
          - { labels: '{alertname="InquestCannotStoreRuns"}', value: 1 }
          - { labels: '{alertname="InquestServerErrors"}', value: 1 }
          - { labels: '{alertname="InquestConnectionsRunOut"}', value: 1 }

  - name: one installation has lost its workers
    interval: 1m
    input_series:
      - { series: 'up{job="inquest", namespace="a"}', values: 1+0x60 }
      - { series: 'inquest_run_slots{namespace="a"}', values: 0+0x60 }
      - { series: 'inquest_run_slots{namespace="b"}', values: 64+0x60 }
      - { series: 'inquest_runs_ready{namespace="a"}', values: 4+0x60 }
      - { series: 'inquest_oldest_queued_run_seconds{namespace="a"}', values: 0+60x60 }
    promql_expr_test:
      - expr: *firing
        eval_time: 40m
        exp_samples:
          - { labels: '{alertname="InquestNoWorkers"}', value: 1 }
          - { labels: '{alertname="InquestTooFewWorkers"}', value: 1 }
          - { labels: '{alertname="InquestRunWaitsLong"}', value: 1 }

  - name: upstreams fail
    interval: 1m
    input_series:
      - { series: 'up{job="inquest", instance="worker"}', values: 1+0x60 }
      - { series: 'inquest_runs_ended_total{status="complete"}', values: 0+2x60 }
      - { series: 'inquest_runs_ended_total{status="partial"}', values: 0+6x60 }
      - { series: 'inquest_runs_ended_total{status="failed"}', values: 0+2x60 }
    promql_expr_test:
      - expr: *firing
        eval_time: 50m
        exp_samples:
          - { labels: '{alertname="InquestRunsFail"}', value: 1 }
          - { labels: '{alertname="InquestReportsArePartial"}', value: 1 }
