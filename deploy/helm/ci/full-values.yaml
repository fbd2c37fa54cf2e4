# A public installation with a private node, autoscaling and monitoring.
image: { repository: registry.example.com/inquest, tag: 0.1.0, pullSecrets: [registry] }
database: { caSecret: postgres-ca }
environmentSecrets: [inquest-upstreams]
hosts: [api.example.com]
config: |
  [networks.ethereum]
  upstreams = ["http://reth.nodes.svc:8545"]

  [networks.base]
  upstreams = ["https://base.example/v2/${BASE_KEY}"]
policy: |
  networks = ["ethereum", "base"]

server:
  behindProxy: true
  autoscaling: { enabled: true }
  podAnnotations: { example.com/team: research }
worker:
  nodeSelector: { kubernetes.io/arch: amd64 }
  tolerations: [{ key: example.com/spot, operator: Exists }]
  autoscaling:
    enabled: true
    # Workers that wait for slow nodes use little processor. This needs an adapter that serves Prometheus's metrics.
    metrics:
      - type: Pods
        pods:
          metric: { name: inquest_runs_running }
          target: { type: AverageValue, averageValue: "24" }

ingress: { enabled: true, className: traefik, host: inquest.example.com, tlsSecret: inquest-tls }

networkPolicy:
  database:
    to: [{ podSelector: { matchLabels: { app.kubernetes.io/name: postgresql } } }]
  upstreams:
    - to: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: nodes } } }]
      ports: [{ port: 8545 }]
  blocked: { ipv4: [203.0.113.0/24], ipv6: ["2001:db8::/32"] }
  clients: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: traefik } } }]
  monitors: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: monitoring } } }]

monitoring: { podMonitor: true, rules: true, dashboard: true, labels: { release: prometheus } }
