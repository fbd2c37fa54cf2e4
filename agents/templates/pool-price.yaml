name: example/pool-price
version: 1.0.0
description: Reads a token's spot price and depth from a Uniswap V2 style pool.
inputs:
  pool: { type: address, description: The pool's address }
  token: { type: address, description: The one of its two tokens to price }
  depth: { type: number, default: 10, description: The least that the pool should hold of the other token }
permissions:
  networks: [ethereum, base, robinhood, sepolia, base-sepolia, robinhood-testnet, local, demo]
  addresses: { returned_by_chain: true }
  tools:
    evm.call@1: { max_calls: 7 }
steps:
  - { id: first, tool: evm.call, with: { address: "{{input.pool}}", function: "token0() returns (address)" } }
  - { id: second, tool: evm.call, with: { address: "{{input.pool}}", function: "token1() returns (address)" } }
  - id: reserves
    tool: evm.call
    with: { address: "{{input.pool}}", function: "getReserves() returns (uint112 first, uint112 second, uint32 time)" }
  - id: sides
    for_each:
      - { token: "{{first.value}}", reserve: "{{reserves.first}}" }
      - { token: "{{second.value}}", reserve: "{{reserves.second}}" }
    max: 2
    steps:
      - { id: symbol, tool: evm.call, with: { address: "{{item.token}}", function: "symbol() returns (string)" } }
      - { id: decimals, tool: evm.call, with: { address: "{{item.token}}", function: "decimals() returns (uint8)" } }
      - { id: amount, transform: math, with: { expression: "{{item.reserve}} / 10 ** {{decimals.value}}" } }
    collect: { token: "{{item.token}}", symbol: "{{symbol.value}}", amount: "{{amount.value}}" }
  - id: base
    transform: filter
    with: { list: "{{sides.value}}", where: "{{item.token}} == {{input.token}}" }
  - id: quote
    transform: filter
    with: { list: "{{sides.value}}", where: "{{item.token}} != {{input.token}}" }
  # One trade can move a spot price, so do not settle anything by it.
  - id: price
    transform: math
    with: { expression: "{{quote.value.0.amount}} / {{base.value.0.amount}}" }
findings:
  - check: pool.shallow
    when: "{{quote.value.0.amount}} < {{input.depth}}"
    severity: medium
    title: "The pool holds less than {{input.depth}} of the other token"
    data: { price: "{{price.value}}" }
output:
  fields:
    - { name: price, label: Price, value: "{{price.value}}", format: number, unit: "{{quote.value.0.symbol}}" }
    - { name: depth, label: Depth, value: "{{quote.value.0.amount}}", format: number, unit: "{{quote.value.0.symbol}}" }
