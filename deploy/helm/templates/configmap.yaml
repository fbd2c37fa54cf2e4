apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "inquest.name" . }}
  labels: {{- include "inquest.labels" . | nindent 4 }}
data: {{- merge (dict "config.toml" .Values.config "policy.toml" .Values.policy) .Values.files | toYaml | nindent 2 }}
