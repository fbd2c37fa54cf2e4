image:
  # Required: where you pushed the image that deploy/Dockerfile builds.
  repository: ""
  # The chart's appVersion by default. A digest, like sha256:…, takes its place.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# The chart makes no Secret, so none is kept in Helm's history.
database:
  # Holds the URL.
  secret: inquest-database
  key: url
  # A Secret whose ca.crt is the authority of the database's certificate, if that is not a public one.
  caSecret: ""
keys:
  # Holds log.key and secrets.key.
  secret: inquest-keys
# Secrets whose entries become variables, for ${NAME} in `config`.
environmentSecrets: []

# The text of config.toml and of policy.toml, and any files that they name. A change restarts the pods.
config: ""
policy: ""
files: {}

# Names by which clients reach the servers, besides the Service's and the Ingress's.
hosts: []
clusterDomain: cluster.local
# Set it where pods have IPv6 addresses.
ipv6: false

# A server pauses for 5 s, runs get `[scheduler] grace` (20 s), and answers 5 s more. Raise both together.
terminationGracePeriodSeconds: 45

server:
  replicas: 2
  # Requests a second for each account; 0 for no limit.
  rate: 500
  # Takes clients' addresses from X-Forwarded-For. It needs networkPolicy.clients to name your proxy.
  behindProxy: false
  resources:
    requests: { cpu: 250m, memory: 256Mi }
    limits: { memory: 1Gi }
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 4
    cpuPercent: 70
    # Further metrics, as a HorizontalPodAutoscaler takes them.
    metrics: []
  maxUnavailable: 1
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

worker:
  replicas: 2
  resources:
    requests: { cpu: "1", memory: 1Gi }
    limits: { memory: 4Gi }
  autoscaling:
    enabled: false
    minReplicas: 2
    # Each node holds connections to the database: see docs/operations.md before raising it.
    maxReplicas: 4
    cpuPercent: 70
    metrics: []
  maxUnavailable: 1
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: { type: RuntimeDefault }

service:
  type: ClusterIP
  port: 80
  annotations: {}

ingress:
  enabled: false
  className: ""
  annotations: {}
  host: ""
  # The certificate. Leave it out only if TLS ends before the Ingress.
  tlsSecret: ""

# Pods may reach public addresses, and of the rest only what is listed. Peers and rules are a NetworkPolicy's.
networkPolicy:
  enabled: true
  dns:
    - namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: kube-system } }
      podSelector: { matchLabels: { k8s-app: kube-dns } }
  database:
    # Required, like [{ ipBlock: { cidr: 10.0.3.7/32 } }].
    to: []
    port: 5432
  # Your private nodes, model, mail server and mirrors: [{ to: [PEER], ports: [{ port: 8545 }] }].
  upstreams: []
  # Further ranges to block, such as public addresses that lead to your own machines.
  blocked: { ipv4: [], ipv6: [] }
  # Who may reach the servers; with none listed, anyone.
  clients: []
  # Who may read metrics from the workers, and from the servers besides the clients.
  monitors: []

monitoring:
  # These two need the Prometheus Operator.
  podMonitor: false
  rules: false
  # A ConfigMap that Grafana's sidecar finds.
  dashboard: false
  # The labels by which your Prometheus selects monitors and rules.
  labels: {}
