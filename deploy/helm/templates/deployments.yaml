{{- range $role, $own := pick .Values "server" "worker" }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "inquest.name" $ }}-{{ $role }}
  labels: {{- include "inquest.labels" $ | nindent 4 }}
spec:
  {{- if not $own.autoscaling.enabled }}
  replicas: {{ $own.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  selector:
    matchLabels: {{- include "inquest.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $role }}
  template:
    metadata:
      labels: {{- include "inquest.labels" $ | nindent 8 }}
        app.kubernetes.io/component: {{ $role }}
      annotations:
        checksum/config: {{ pick $.Values "config" "policy" "files" | toJson | sha256sum | quote }}
        {{- with $own.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ $.Values.terminationGracePeriodSeconds }}
      securityContext: {{- toYaml $.Values.podSecurityContext | nindent 8 }}
      {{- with $.Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- pick $own "nodeSelector" "tolerations" "affinity" | toYaml | nindent 6 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "inquest.selector" $ | nindent 14 }}
              app.kubernetes.io/component: {{ $role }}
      containers:
        - name: {{ $role }}
          image: {{ include "inquest.image" $ | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          {{- if eq $role "server" }}
          args: [serve, --no-worker, --no-admin-key, --rate, "{{ int $own.rate }}"{{ if $own.behindProxy }}, --behind-proxy{{ end }}]
          # Requests keep coming until every proxy has heard that the pod is going.
          lifecycle:
            preStop: { sleep: { seconds: 5 } }
          {{- else }}
          args: [worker]
          {{- end }}
          ports:
            - { name: http, containerPort: 7878 }
          env:
            {{- $address := $.Values.ipv6 | ternary "[::]:7878" "0.0.0.0:7878" }}
            {{- if eq $role "server" }}
            - { name: INQUEST_LISTEN, value: {{ quote $address }} }
            - { name: INQUEST_HOSTS, value: {{ include "inquest.hosts" $ | quote }} }
            {{- else }}
            - { name: INQUEST_WORKER_LISTEN, value: {{ quote $address }} }
            {{- end }}
            - { name: INQUEST_HOME, value: /etc/inquest/home }
            - { name: INQUEST_LOG_KEY_FILE, value: /etc/inquest/keys/log.key }
            - { name: INQUEST_SECRETS_KEY_FILE, value: /etc/inquest/keys/secrets.key }
            - name: INQUEST_DATABASE_URL
              valueFrom:
                secretKeyRef: { name: {{ quote $.Values.database.secret }}, key: {{ quote $.Values.database.key }} }
            {{- if $.Values.database.caSecret }}
            - { name: PGSSLMODE, value: verify-full }
            - { name: PGSSLROOTCERT, value: /etc/inquest/database/ca.crt }
            {{- end }}
          {{- with $.Values.environmentSecrets }}
          envFrom:
            {{- range . }}
            - secretRef: { name: {{ quote . }} }
            {{- end }}
          {{- end }}
          # A first start may have to migrate the database, or wait for the node that does.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
          resources: {{- toYaml $own.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: home, mountPath: /etc/inquest/home, readOnly: true }
            - { name: keys, mountPath: /etc/inquest/keys, readOnly: true }
            - { name: tmp, mountPath: /tmp }
            {{- if $.Values.database.caSecret }}
            - { name: database, mountPath: /etc/inquest/database, readOnly: true }
            {{- end }}
      volumes:
        - name: home
          configMap: { name: {{ include "inquest.name" $ }} }
        - name: keys
          secret:
            secretName: {{ quote $.Values.keys.secret }}
            defaultMode: 288 # 0440
            items: [{ key: log.key, path: log.key }, { key: secrets.key, path: secrets.key }]
        - name: tmp
          emptyDir: { sizeLimit: 1Gi }
        {{- with $.Values.database.caSecret }}
        - name: database
          secret: { secretName: {{ quote . }}, items: [{ key: ca.crt, path: ca.crt }] }
        {{- end }}
{{- end }}
