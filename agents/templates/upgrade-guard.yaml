name: example/upgrade-guard
version: 1.0.0
description: Checks that a proxy still runs the code that you reviewed.
inputs:
  proxy: { type: address, description: The proxy's address }
  reviewed: { type: address, description: The implementation that you reviewed }
permissions:
  networks: [ethereum, base, robinhood, sepolia, base-sepolia, robinhood-testnet, local, demo]
  addresses: { returned_by_chain: true }
  tools:
    evm.proxy@1: { max_calls: 3000 }
  limits: { time: 2m }
steps:
  - { id: proxy, tool: evm.proxy, with: { address: "{{input.proxy}}" } }
findings:
  - check: upgrade.other_code
    when: "{{proxy.implementation}} != {{input.reviewed}}"
    severity: high
    title: "It does not delegate its calls to {{input.reviewed}}"
    data: { implementation: "{{proxy.implementation}}" }
