{{- with .Values.ingress }}
{{- if .enabled }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "inquest.name" $ }}
  labels: {{- include "inquest.labels" $ | nindent 4 }}
  annotations: {{- toYaml .annotations | nindent 4 }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if .tlsSecret }}
  tls:
    - { hosts: [{{ quote .host }}], secretName: {{ quote .tlsSecret }} }
  {{- end }}
  rules:
    - host: {{ required "ingress.host must be the name by which clients come" .host | quote }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: { name: {{ include "inquest.name" $ }}, port: { name: http } }
{{- end }}
{{- end }}
