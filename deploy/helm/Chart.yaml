apiVersion: v2
name: inquest
description: Inquest's servers and workers, on a PostgreSQL database of your own
type: application
version: 0.1.0
appVersion: 0.1.0
# For the pause before a server stops, which needs no shell.
kubeVersion: ">=1.30.0-0"
