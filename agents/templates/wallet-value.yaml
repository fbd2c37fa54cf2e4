name: example/wallet-value
version: 1.0.0
description: Values a wallet's ether at CoinGecko's price, and flags it below a minimum.
inputs:
  wallet: { type: address, description: The wallet's address }
  minimum: { type: number, default: 100, description: "The least that it should hold, in dollars" }
permissions:
  networks: [ethereum, base, robinhood, local, demo]
  tools:
    evm.account@1: { max_calls: 1 }
    # An adapter brings its own host. Others go under `web`.
    coingecko.price@1: { max_calls: 1 }
steps:
  - { id: account, tool: evm.account, with: { address: "{{input.wallet}}" } }
  - { id: price, tool: coingecko.price, with: { coin: ethereum } }
  - { id: dollars, transform: math, with: { expression: "{{account.balance}} * {{price.value}} / 10 ** 18" } }
findings:
  - check: wallet.low_value
    when: "{{dollars.value}} < {{input.minimum}}"
    severity: medium
    title: "Its ether is worth less than {{input.minimum}} USD"
output:
  fields:
    - { name: value, label: Its ether, value: "{{dollars.value}}", format: currency, unit: USD }
