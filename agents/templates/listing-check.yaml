name: example/listing-check
version: 1.0.0
description: Holds a token to listing rules, which are that it can be sold, and that nobody has a power over it or too much of it.
inputs:
  token: { type: address, description: The token's address }
  largest: { type: number, default: 20, description: "The most that one holder may have, in percent" }
permissions:
  networks: [ethereum, base, robinhood, sepolia, base-sepolia, robinhood-testnet, local, demo]
  addresses: { returned_by_chain: true }
  tools:
    evm.trade@1: { max_calls: 7000 }
    evm.powers@1: { max_calls: 7000 }
    evm.holders@1: { max_calls: 3000 }
  limits: { time: 2m, report_size: 8MiB }
steps:
  # These tools add findings of their own, with the details.
  - { id: trade, tool: evm.trade, with: { address: "{{input.token}}" } }
  - { id: powers, tool: evm.powers, with: { address: "{{input.token}}" } }
  - { id: holders, tool: evm.holders, with: { address: "{{input.token}}" } }
  - { id: share, transform: math, with: { expression: "{{holders.largest_bps}} / 100" } }
findings:
  - check: listing.unsellable
    when: { not: "{{trade.sellable}}" }
    severity: critical
    title: It cannot be sold
  - check: listing.powers
    when: "{{powers.holders}} is_not_empty"
    severity: high
    title: Someone holds a power over it
    data: { holders: "{{powers.holders}}" }
  - check: listing.concentrated
    when: "{{share.value}} > {{input.largest}}"
    severity: medium
    title: "One holder has more than {{input.largest}}% of the supply"
    data: { percent: "{{share.value}}" }
