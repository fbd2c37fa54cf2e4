name: example/treasury
version: 1.0.0
description: Lists a wallet's balances of chosen tokens, and flags those below a minimum.
inputs:
  wallet: { type: address, description: The wallet or Safe }
  tokens: { type: "address[]", description: Up to 20 tokens }
  minimum: { type: number, default: 1, description: The fewest whole tokens that it should hold of each }
permissions:
  networks: [ethereum, base, robinhood, sepolia, base-sepolia, robinhood-testnet, local, demo]
  tools:
    evm.call@1: { max_calls: 60 }
steps:
  - id: balances
    for_each: "{{input.tokens}}"
    as: token
    max: 20
    steps:
      - id: symbol
        tool: evm.call
        with: { address: "{{token}}", function: "symbol() returns (string)" }
      - id: decimals
        tool: evm.call
        with: { address: "{{token}}", function: "decimals() returns (uint8)" }
      - id: held
        tool: evm.call
        with: { address: "{{token}}", function: "balanceOf(address) returns (uint256)", args: ["{{input.wallet}}"] }
      - id: amount
        transform: math
        with: { expression: "{{held.value}} / 10 ** {{decimals.value}}" }
    collect: { token: "{{token}}", symbol: "{{symbol.value}}", amount: "{{amount.value}}" }
  - id: low
    transform: filter
    with: { list: "{{balances.value}}", where: "{{item.amount}} < {{input.minimum}}" }
findings:
  - check: treasury.low
    when: "{{low.value}} is_not_empty"
    severity: medium
    title: "A balance is below {{input.minimum}} tokens"
    data: { balances: "{{low.value}}" }
output:
  fields:
    - { name: balances, label: Balances, value: "{{balances.value}}" }
