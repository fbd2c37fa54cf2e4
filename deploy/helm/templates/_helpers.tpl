{{- define "inquest.name" -}}
{{ contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) | trunc 53 | trimSuffix "-" }}
{{- end }}

{{- define "inquest.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "inquest.labels" -}}
{{ include "inquest.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "inquest.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end }}
{{- end }}

{{/* Probes and scrapes send the pod's address as Host, which always passes. */}}
{{- define "inquest.hosts" -}}
{{- $name := include "inquest.name" . }}
{{- $long := printf "%s.%s" $name .Release.Namespace }}
{{- $hosts := list $name $long (printf "%s.svc" $long) (printf "%s.svc.%s" $long .Values.clusterDomain) }}
{{- if .Values.ingress.enabled }}{{ $hosts = append $hosts .Values.ingress.host }}{{ end }}
{{- concat $hosts .Values.hosts | uniq | join "," }}
{{- end }}
