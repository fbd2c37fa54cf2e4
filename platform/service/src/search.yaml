name: inquest/search
version: 1.0.0
description: Looks for a mined transaction.
inputs:
  hash: { type: bytes32, description: The transaction's hash }
permissions:
  networks: [ethereum, base, robinhood]
  tools:
    evm.receipt@1: { max_calls: 1 }
  limits: { calls: 1, time: 30s, report_size: 8MiB }
steps:
  - { id: receipt, tool: evm.receipt, with: { hash: "{{input.hash}}" } }
