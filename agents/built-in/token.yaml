name: inquest/token
version: 1.0.0
description: Reports an EVM token's powers and who holds them, whether it can be sold, and how its supply is spread.
inputs:
  address: { type: address, description: "The token's address" }
permissions:
  networks: [ethereum, base, robinhood, sepolia, base-sepolia, robinhood-testnet, local, demo]
  addresses: { returned_by_chain: true }
  tools:
    evm.token@1: { max_calls: 1000 }
    evm.identity@1: { max_calls: 1000 }
    evm.proxy@1: { max_calls: 3000 }
    evm.powers@1: { max_calls: 7000 }
    evm.control@1: { max_calls: 7000 }
    evm.trade@1: { max_calls: 7000 }
    evm.holders@1: { max_calls: 3000 }
    sources.configured@1: { max_calls: 1 }
    sources.price@1: { max_calls: 2 }
    sources.functions@1: { max_calls: 6 }
  limits: { calls: 20000, time: 2m, report_size: 8MiB }
steps:
  - { id: token, tool: evm.token, with: { address: "{{input.address}}" } }
  - { id: identity, tool: evm.identity, with: { address: "{{input.address}}" } }
  - { id: proxy, tool: evm.proxy, with: { address: "{{input.address}}" } }
  - { id: powers, tool: evm.powers, with: { address: "{{input.address}}" } }
  - { id: control, tool: evm.control, with: { address: "{{input.address}}", holders: "{{powers.holders}}" } }
  - { id: trade, tool: evm.trade, with: { address: "{{input.address}}" } }
  - { id: holders, tool: evm.holders, with: { address: "{{input.address}}" } }
  # Buyers often paste a pool's address, and what can hurt them is in its token.
  - id: pool_identity
    tool: evm.identity
    when: "{{trade.is_pool}}"
    with: { address: "{{trade.token}}", named: true }
  - id: pool_powers
    tool: evm.powers
    when: "{{trade.is_pool}}"
    with: { address: "{{trade.token}}", named: true }
  - id: pool_control
    tool: evm.control
    when: "{{trade.is_pool}}"
    with: { address: "{{trade.token}}", holders: "{{pool_powers.holders}}", named: true }
  - id: pool_holders
    tool: evm.holders
    when: "{{trade.is_pool}}"
    with: { address: "{{trade.token}}", named: true }
  # These ask only the sources that the operator has configured, and no step above rests on them.
  - { id: sources, tool: sources.configured }
  - id: price
    tool: sources.price
    when: { all: ["{{sources.price}}", "{{token.is_token}}"] }
    with: { token: "{{input.address}}" }
  - id: functions
    tool: sources.functions
    when: "{{sources.functions}}"
    with: { calls: [{ address: "{{input.address}}" }] }
  - id: implementation_functions
    tool: sources.functions
    when: { all: ["{{sources.functions}}", "{{proxy.implementation}} is_not_empty"] }
    with: { calls: [{ address: "{{proxy.implementation}}" }] }
