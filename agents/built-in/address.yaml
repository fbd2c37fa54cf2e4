name: inquest/address
version: 1.0.0
description: Reports what an address is and, for a token, its supply and who has power over it.
inputs:
  address: { type: address, description: "The address of a token, contract or wallet" }
permissions:
  networks: [ethereum, base, robinhood, solana, sepolia, base-sepolia, robinhood-testnet, solana-devnet, solana-testnet,
             local, local-solana, demo, demo-solana]
  addresses: { returned_by_chain: true }
  tools:
    evm.account@1: { max_calls: 1 }
    evm.token@1: { max_calls: 8 }
    solana.account@1: { max_calls: 1 }
    solana.mint@1: { max_calls: 2 }
  limits: { calls: 9, time: 60s, report_size: 256KiB }
steps:
  - id: account
    tool: evm.account
    when: "{{network.evm}}"
    with: { address: "{{input.address}}" }
  - id: token
    tool: evm.token
    when: "{{account.is_contract}}"
    with: { address: "{{input.address}}" }
  - id: solana_account
    tool: solana.account
    when: "{{network.solana}}"
    with: { address: "{{input.address}}" }
  - id: mint
    tool: solana.mint
    when: "{{solana_account.is_mint}}"
    with: { address: "{{input.address}}" }
