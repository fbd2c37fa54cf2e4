apiVersion: v1
kind: Service
metadata:
  name: {{ include "inquest.name" . }}
  labels: {{- include "inquest.labels" . | nindent 4 }}
  annotations: {{- toYaml .Values.service.annotations | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "inquest.selector" . | nindent 4 }}
    app.kubernetes.io/component: server
  ports:
    - { name: http, port: {{ .Values.service.port }}, targetPort: http }
