{{- with .Values.networkPolicy }}
{{- if .enabled }}
{{- /* A rule with no peer allows every address. */}}
{{- if not .database.to }}{{ fail "networkPolicy.database.to must say where the database is" }}{{ end }}
{{- if and $.Values.server.behindProxy (not .clients) }}
{{- fail "server.behindProxy needs networkPolicy.clients, or any pod could forge its address" }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "inquest.name" $ }}
  labels: {{- include "inquest.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "inquest.selector" $ | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- with .monitors }}
  ingress:
    - from: {{- toYaml . | nindent 8 }}
      ports: [{ port: http }]
  {{- end }}
  egress:
    - to: {{- toYaml .dns | nindent 8 }}
      ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    - to: {{- toYaml .database.to | nindent 8 }}
      ports: [{ port: {{ .database.port }} }]
    {{- with .upstreams }}{{ toYaml . | nindent 4 }}{{ end }}
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except:
              - 0.0.0.0/8
              - 10.0.0.0/8
              - 100.64.0.0/10
              - 127.0.0.0/8
              - 168.63.129.16/32 # Azure's host services
              - 169.254.0.0/16
              - 172.16.0.0/12
              - 192.0.0.0/24
              - 192.168.0.0/16
              - 198.18.0.0/15
              - 224.0.0.0/3
              {{- with .blocked.ipv4 }}{{ toYaml . | nindent 14 }}{{ end }}
        - ipBlock:
            cidr: 2000::/3
            except:
              - 2001::/23 # Teredo and 6to4 can lead to a private IPv4 address
              - 2002::/16
              {{- with .blocked.ipv6 }}{{ toYaml . | nindent 14 }}{{ end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "inquest.name" $ }}-clients
  labels: {{- include "inquest.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "inquest.selector" $ | nindent 6 }}
      app.kubernetes.io/component: server
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: http }]
      {{- with .clients }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
{{- end }}
