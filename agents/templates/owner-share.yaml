name: example/owner-share
version: 1.0.0
description: Shows how much of a token its owner holds.
inputs:
  token: { type: address, description: The token's address }
  limit: { type: number, default: 20, description: "The share that counts as large, in percent" }
permissions:
  networks: [ethereum, base, robinhood, sepolia, base-sepolia, robinhood-testnet, local, demo]
  # The owner's address comes from the chain, and the agent then reads its balance.
  addresses: { returned_by_chain: true }
  tools:
    evm.call@1: { max_calls: 3 }
steps:
  - id: owner
    tool: evm.call
    with: { address: "{{input.token}}", function: "owner() returns (address)" }
  - id: supply
    tool: evm.call
    with: { address: "{{input.token}}", function: "totalSupply() returns (uint256)" }
  # This step refers to `owner`, so it waits for it. The two above run together.
  - id: held
    tool: evm.call
    with:
      address: "{{input.token}}"
      function: "balanceOf(address) returns (uint256)"
      args: ["{{owner.value}}"]
  - id: share
    transform: math
    with: { expression: "{{held.value}} * 100 / {{supply.value}}", places: 2 }
findings:
  - check: owner.large_share
    when: "{{share.value}} >= {{input.limit}}"
    severity: medium
    title: "The owner holds {{input.limit}}% of the supply or more"
    data: { owner: "{{owner.value}}", percent: "{{share.value}}" }
output:
  fields:
    - { name: owner, label: Owner, value: "{{owner.value}}" }
    - { name: share, label: Owner's share, value: "{{share.value}}", format: number, unit: "%" }
