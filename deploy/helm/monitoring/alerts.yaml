# Scrape every server and worker under the job `inquest`. The label `namespace`, if there is one, keeps installations apart.
groups:
  - name: inquest
    rules:
      - alert: InquestDown
        expr: absent(up{job="inquest"} == 1)
        for: 5m
        labels: { severity: critical }
        annotations: { summary: No node answers. }
      - alert: InquestNodeDown
        expr: up{job="inquest"} == 0
        for: 5m
        labels: { severity: warning }
        annotations: { summary: A node does not answer. }
      - alert: InquestDatabaseUnreachable
        # A node leaves out the queue's figures when it cannot read them.
        expr: inquest_accepting_runs unless inquest_runs_queued
        for: 2m
        labels: { severity: critical }
        annotations: { summary: A node cannot read the database. }
      - alert: InquestCannotStoreRuns
        expr: inquest_accepting_runs == 0
        for: 5m
        labels: { severity: critical }
        annotations: { summary: A node cannot store finished runs. Its log tells why. }
      - alert: InquestNoWorkers
        expr: sum by (namespace) (inquest_run_slots) == 0
        for: 5m
        labels: { severity: critical }
        annotations: { summary: No node works on runs. }
      - alert: InquestTooFewWorkers
        # The queue is the cluster's, and every node reports all of it.
        expr: max by (namespace) (inquest_runs_ready) > sum by (namespace) (inquest_run_slots)
        for: 15m
        labels: { severity: warning }
        annotations: { summary: More runs are ready than the workers can take at once. }
      - alert: InquestRunWaitsLong
        expr: max by (namespace) (inquest_oldest_queued_run_seconds) > 1800
        for: 2m
        labels: { severity: warning }
        annotations: { summary: A run has waited for half the default deadline. }
      - alert: InquestRunsFail
        expr: >-
          (sum by (namespace) (increase(inquest_runs_ended_total{status="failed"}[15m])) > 5)
          / sum by (namespace) (increase(inquest_runs_ended_total[15m])) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations: { summary: Over a tenth of runs fail. Look at the upstreams. }
      - alert: InquestReportsArePartial
        expr: >-
          (sum by (namespace) (increase(inquest_runs_ended_total{status="partial"}[15m])) > 5)
          / sum by (namespace) (increase(inquest_runs_ended_total[15m])) > 0.5
        for: 30m
        labels: { severity: warning }
        annotations: { summary: Over half of runs leave something unchecked. Look at the upstreams. }
      - alert: InquestServerErrors
        expr: >-
          (sum by (namespace) (increase(inquest_http_requests_total{status=~"5..", route!="/readyz"}[5m])) > 5)
          / sum by (namespace) (increase(inquest_http_requests_total{route!~"/healthz|/readyz|/metrics"}[5m])) > 0.05
        for: 5m
        labels: { severity: critical }
        annotations: { summary: Over a twentieth of requests get a server error. }
      - alert: InquestConnectionsRunOut
        expr: inquest_http_connections > 3500
        for: 5m
        labels: { severity: warning }
        annotations: { summary: A server is near its 4096 connections. }
