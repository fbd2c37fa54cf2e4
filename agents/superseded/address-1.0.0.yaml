name: inquest/address
version: 1.0.0
description: Reports what an address is, who controls it, and what they can do to you.
inputs:
  address: { type: address, description: "The address of a token, contract or wallet" }
permissions:
  networks: [ethereum, base, robinhood, solana, sepolia, base-sepolia, robinhood-testnet, solana-devnet, solana-testnet,
             local, local-solana, demo, demo-solana]
  addresses: { returned_by_chain: true }
  tools:
    evm.account@1: { max_calls: 1 }
    evm.token@1: { max_calls: 1000 }
    evm.proxy@1: { max_calls: 3000 }
    evm.powers@1: { max_calls: 7000 }
    evm.control@1: { max_calls: 7000 }
    evm.trade@1: { max_calls: 7000 }
    evm.holders@1: { max_calls: 3000 }
    evm.identity@1: { max_calls: 1000 }
    evm.holdings@1: { max_calls: 5000 }
    evm.approvals@1: { max_calls: 7000 }
    solana.account@1: { max_calls: 1 }
    solana.mint@1: { max_calls: 2 }
    solana.holders@1: { max_calls: 20 }
    solana.transfer@1: { max_calls: 60 }
    solana.market@1: { max_calls: 100 }
    solana.program@1: { max_calls: 2 }
    solana.holdings@1: { max_calls: 25 }
    solana.control@1: { max_calls: 100 }
    sources.configured@1: { max_calls: 1 }
    sources.price@1: { max_calls: 4 }
    sources.functions@1: { max_calls: 6 }
    sources.history@1: { max_calls: 4 }
  limits: { calls: 20000, time: 2m, report_size: 8MiB }
steps:
  - id: account
    tool: evm.account
    when: "{{network.evm}}"
    with: { address: "{{input.address}}" }
  - id: token
    tool: evm.token
    when: "{{account.is_contract}}"
    with: { address: "{{input.address}}" }
  # These start at once, without waiting to learn that it is a contract, which saves a round trip.
  - id: proxy
    tool: evm.proxy
    when: "{{network.evm}}"
    with: { address: "{{input.address}}" }
  - id: powers
    tool: evm.powers
    when: "{{network.evm}}"
    with: { address: "{{input.address}}" }
  - id: trade
    tool: evm.trade
    when: "{{network.evm}}"
    with: { address: "{{input.address}}" }
  - id: control
    tool: evm.control
    with: { address: "{{input.address}}", holders: "{{powers.holders}}" }
  - id: holders
    tool: evm.holders
    when: "{{account.is_contract}}"
    with: { address: "{{input.address}}" }
  - id: identity
    tool: evm.identity
    when: "{{account.is_contract}}"
    with: { address: "{{input.address}}" }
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
  - id: holdings
    tool: evm.holdings
    when: "{{account.is_wallet}}"
    with: { address: "{{input.address}}" }
  - id: approvals
    tool: evm.approvals
    when: "{{account.is_wallet}}"
    with: { address: "{{input.address}}" }
  - id: safe_holdings
    tool: evm.holdings
    when: "{{control.is_safe}}"
    with: { address: "{{input.address}}" }
  - id: safe_approvals
    tool: evm.approvals
    when: "{{control.is_safe}}"
    with: { address: "{{input.address}}" }
  - id: solana_account
    tool: solana.account
    when: "{{network.solana}}"
    with: { address: "{{input.address}}" }
  - id: mint
    tool: solana.mint
    when: "{{solana_account.is_mint}}"
    with: { address: "{{input.address}}" }
  - id: program
    tool: solana.program
    when: "{{solana_account.is_program}}"
    with: { address: "{{input.address}}" }
  - id: solana_control
    tool: solana.control
    when: "{{network.solana}}"
    with: { address: "{{input.address}}" }
  - id: transfer
    tool: solana.transfer
    when: "{{solana_account.is_mint}}"
    with: { address: "{{input.address}}" }
  - id: market
    tool: solana.market
    when: "{{solana_account.is_mint}}"
    with: { address: "{{input.address}}" }
  - id: solana_holders
    tool: solana.holders
    when: "{{solana_account.is_mint}}"
    with: { address: "{{input.address}}" }
  - id: solana_holdings
    tool: solana.holdings
    when: "{{solana_account.is_wallet}}"
    with: { address: "{{input.address}}" }
  # These ask only the sources that the operator has configured, and no step above rests on them.
  - { id: sources, tool: sources.configured }
  - id: price
    tool: sources.price
    when: { all: ["{{sources.price}}", "{{token.is_token}}"] }
    with: { token: "{{input.address}}" }
  - id: mint_price
    tool: sources.price
    when: { all: ["{{sources.price}}", "{{solana_account.is_mint}}"] }
    with: { token: "{{input.address}}" }
  - id: functions
    tool: sources.functions
    when: { all: ["{{sources.functions}}", "{{account.is_contract}}"] }
    with: { calls: [{ address: "{{input.address}}" }] }
  - id: implementation_functions
    tool: sources.functions
    when: { all: ["{{sources.functions}}", "{{proxy.implementation}} is_not_empty"] }
    with: { calls: [{ address: "{{proxy.implementation}}" }] }
  - id: history
    tool: sources.history
    when: "{{sources.history}}"
    with: { address: "{{input.address}}" }
