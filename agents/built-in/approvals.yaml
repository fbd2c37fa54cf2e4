name: inquest/approvals
version: 1.0.0
description: Lists who may spend an EVM wallet's tokens and NFTs, and what each spender is.
inputs:
  address: { type: address, description: "The wallet's address" }
permissions:
  networks: [ethereum, base, robinhood, sepolia, base-sepolia, robinhood-testnet, local, demo]
  addresses: { returned_by_chain: true }
  tools:
    evm.account@1: { max_calls: 1 }
    evm.approvals@1: { max_calls: 7000 }
  limits: { time: 2m, report_size: 4MiB }
steps:
  - { id: account, tool: evm.account, with: { address: "{{input.address}}" } }
  - { id: approvals, tool: evm.approvals, with: { address: "{{input.address}}" } }
