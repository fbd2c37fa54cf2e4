# The least that an installation has to say.
image: { repository: registry.example.com/inquest }
networkPolicy:
  database:
    to: [{ ipBlock: { cidr: 10.0.3.7/32 } }]
