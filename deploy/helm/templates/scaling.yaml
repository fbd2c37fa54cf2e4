{{- range $role, $own := pick .Values "server" "worker" }}
{{- $name := printf "%s-%s" (include "inquest.name" $) $role }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  labels: {{- include "inquest.labels" $ | nindent 4 }}
spec:
  maxUnavailable: {{ $own.maxUnavailable }}
  # While the database is away no pod is ready, which must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "inquest.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $role }}
{{- with $own.autoscaling }}
{{- if .enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ $name }}
  labels: {{- include "inquest.labels" $ | nindent 4 }}
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: {{ $name }} }
  minReplicas: {{ .minReplicas }}
  maxReplicas: {{ .maxReplicas }}
  metrics:
    - type: Resource
      resource: { name: cpu, target: { type: Utilization, averageUtilization: {{ .cpuPercent }} } }
    {{- with .metrics }}{{ toYaml . | nindent 4 }}{{ end }}
{{- end }}
{{- end }}
{{- end }}
