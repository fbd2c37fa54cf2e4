name: inquest/balance
version: 1.0.0
description: Shows what kind of account an address is, and its balance in ETH or SOL.
inputs:
  address: { type: address, description: The account's address }
permissions:
  networks: [ethereum, base, robinhood, solana, sepolia, base-sepolia, robinhood-testnet, solana-devnet, solana-testnet,
             local, local-solana, demo, demo-solana]
  tools:
    evm.account@1: { max_calls: 1 }
    solana.account@1: { max_calls: 1 }
  limits: { calls: 1, time: 30s, report_size: 64KiB }
steps:
  - id: evm
    tool: evm.account
    when: "{{network.evm}}"
    with: { address: "{{input.address}}" }
  - id: solana
    tool: solana.account
    when: "{{network.solana}}"
    with: { address: "{{input.address}}" }
