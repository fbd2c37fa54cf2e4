name: inquest/safe-link
version: 1.0.0
description: Fetches a transaction from Safe's service. It runs first whenever a transaction is given as a link to Safe.
inputs:
  hash: { type: bytes32, description: The Safe transaction hash }
permissions:
  networks: [ethereum, base, robinhood, sepolia, base-sepolia, robinhood-testnet]
  tools:
    safe.transaction@1: { max_calls: 1 }
  limits: { calls: 1, time: 20s, report_size: 4MiB }
steps:
  - id: transaction
    tool: safe.transaction
    with: { hash: "{{input.hash}}" }
