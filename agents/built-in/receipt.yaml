name: inquest/receipt
version: 1.0.0
description: Shows a mined EVM transaction's sender, target, value and data, and whether it succeeded. Plans check their receipts with it.
inputs:
  hash: { type: bytes32, description: The transaction's hash }
permissions:
  networks: [ethereum, base, robinhood, sepolia, base-sepolia, robinhood-testnet, local]
  tools:
    evm.mined@1: { max_calls: 1 }
  limits: { calls: 1, time: 30s, report_size: 2MiB }
steps:
  - id: mined
    tool: evm.mined
    with: { hash: "{{input.hash}}" }
