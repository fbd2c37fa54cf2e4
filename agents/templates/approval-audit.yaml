name: example/approval-audit
version: 1.0.0
description: Finds who may spend a wallet's tokens and is not on your list.
inputs:
  wallet: { type: address, description: The wallet's address }
  allowed: { type: "address[]", default: [], description: The spenders that you trust }
permissions:
  networks: [ethereum, base, robinhood, sepolia, base-sepolia, robinhood-testnet, local, demo]
  addresses: { returned_by_chain: true }
  tools:
    evm.approvals@1: { max_calls: 7000 }
  limits: { time: 2m, report_size: 4MiB }
steps:
  - { id: live, tool: evm.approvals, with: { address: "{{input.wallet}}" } }
  - id: unlisted
    transform: filter
    with: { list: "{{live.approvals}}", where: "{{input.allowed}} not_contains {{item.spender}}" }
  - id: to_revoke
    transform: pick
    with: { from: "{{unlisted.value}}", fields: [token, symbol, spender, unlimited] }
findings:
  - check: approvals.unlisted
    when: "{{unlisted.value}} is_not_empty"
    severity: high
    title: A spender that is not on your list can take tokens
    data: { approvals: "{{to_revoke.value}}" }
output:
  response: "Approvals found: {{live.count}}. Not on your list: {{unlisted.value.length}}."
