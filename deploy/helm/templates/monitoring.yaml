{{- $labels := merge (include "inquest.labels" . | fromYaml) .Values.monitoring.labels | toYaml }}
{{- if .Values.monitoring.podMonitor }}
{{- if and .Values.networkPolicy.enabled (not .Values.networkPolicy.monitors) }}
{{- fail "monitoring.podMonitor needs networkPolicy.monitors to say where Prometheus is" }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "inquest.name" . }}
  labels: {{- $labels | nindent 4 }}
spec:
  # The rules and the dashboard look for the job `inquest`.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "inquest.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - { port: http, path: /metrics, interval: 30s }
{{- end }}
{{- if .Values.monitoring.rules }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "inquest.name" . }}
  labels: {{- $labels | nindent 4 }}
spec: {{- .Files.Get "monitoring/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "inquest.name" . }}-dashboard
  labels: {{- $labels | nindent 4 }}
    grafana_dashboard: "1"
data:
  inquest.json: {{ .Files.Get "monitoring/dashboard.json" | quote }}
{{- end }}
