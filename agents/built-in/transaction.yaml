name: inquest/transaction
version: 1.0.0
description: Shows what a transaction or a signature would do, without sending it.
inputs:
  transaction:
    type: transaction
    description: A request, raw bytes, a Safe transaction, typed data, a Solana transaction, or a hash or signature
  last_only:
    type: boolean
    default: false
    description: Of a batch of EVM calls, show only what the last one does, on top of the others
permissions:
  networks: [ethereum, base, robinhood, solana, sepolia, base-sepolia, robinhood-testnet, solana-devnet, solana-testnet,
             local, local-solana, demo, demo-solana]
  addresses: { returned_by_chain: true }
  tools:
    evm.simulate@1: { max_calls: 20000 }
    solana.simulate@1: { max_calls: 500 }
    sources.configured@1: { max_calls: 1 }
    sources.functions@1: { max_calls: 30 }
  limits: { calls: 20000, time: 2m, report_size: 8MiB }
steps:
  - id: evm
    tool: evm.simulate
    when: "{{network.evm}}"
    with: { transaction: "{{input.transaction}}", last_only: "{{input.last_only}}" }
  - id: solana
    tool: solana.simulate
    when: "{{network.solana}}"
    with: { transaction: "{{input.transaction}}" }
  # These ask only the sources that the operator has configured, and no step above rests on them.
  - { id: sources, tool: sources.configured }
  - id: functions
    tool: sources.functions
    when: "{{sources.functions}}"
    with: { calls: "{{evm.calls}}" }
