image:
  repository: registry.example.com/inquest
  digest: sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
ipv6: true
server: { replicas: 1, rate: 1000000, behindProxy: true }
service: { type: LoadBalancer }
ingress: { enabled: true, host: inquest.example.com }
networkPolicy: { enabled: false }
