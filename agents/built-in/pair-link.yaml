name: inquest/pair-link
version: 1.0.0
description: Asks DexScreener which token a pair trades. It runs first whenever an address is given as a DexScreener link.
inputs:
  pair: { type: string, description: "A pair's address, or a Uniswap V4 pool's id" }
permissions:
  networks: [ethereum, base, robinhood, solana]
  tools:
    dexscreener.pair@1: { max_calls: 1 }
  limits: { calls: 1, time: 20s, report_size: 64KiB }
steps:
  - id: pair
    tool: dexscreener.pair
    with: { pair: "{{input.pair}}" }
findings:
  - check: pair.token
    severity: info
    title: "DexScreener says that the pair trades the token {{pair.value.base.address}}"
    data: { token: "{{pair.value.base.address}}" }
