name: example/solana-wallet
version: 1.0.0
description: Checks that a Solana wallet can pay its fees, and has no delegate that is not on your list.
inputs:
  wallet: { type: address, description: The wallet's address }
  minimum: { type: number, default: 0.05, description: The least SOL that it should hold }
  allowed: { type: "address[]", default: [], description: The delegates that you trust }
permissions:
  networks: [solana, solana-devnet, local-solana, demo-solana]
  addresses: { returned_by_chain: true }
  tools:
    solana.account@1: { max_calls: 1 }
    solana.holdings@1: { max_calls: 25 }
steps:
  - { id: account, tool: solana.account, with: { address: "{{input.wallet}}" } }
  - { id: tokens, tool: solana.holdings, with: { address: "{{input.wallet}}" } }
  - { id: sol, transform: math, with: { expression: "{{account.balance}} / 10 ** 9" } }
  - id: unlisted
    transform: filter
    with: { list: "{{tokens.delegated}}", where: "{{input.allowed}} not_contains {{item.delegate}}" }
  - id: to_revoke
    transform: pick
    with: { from: "{{unlisted.value}}", fields: [account, mint, delegate] }
findings:
  - check: wallet.other_kind
    when:
      all: ["{{account.exists}}", "{{account.kind}} != 'wallet'"]
    severity: high
    title: It is not a wallet, so it cannot pay fees whatever it holds
    data: { kind: "{{account.kind}}" }
  - check: wallet.low_balance
    when: "{{sol.value}} < {{input.minimum}}"
    severity: medium
    title: "It holds less than {{input.minimum}} SOL"
  - check: wallet.unlisted_delegate
    when: "{{unlisted.value}} is_not_empty"
    severity: high
    title: It has a delegate that is not on your list
    data: { accounts: "{{to_revoke.value}}" }
output:
  fields:
    - { name: balance, label: Balance, value: "{{sol.value}}", format: number, unit: SOL }
