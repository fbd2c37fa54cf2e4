name: example/large-transfers
version: 1.0.0
description: Finds recent transfers that moved a large part of a token's supply.
inputs:
  token: { type: address, description: The token's address }
  percent: { type: number, default: 1, description: The part of the supply that counts as large }
  blocks: { type: uint32, default: 500, description: How many blocks to look back }
permissions:
  networks: [ethereum, base, robinhood, sepolia, base-sepolia, robinhood-testnet, local, demo]
  tools:
    evm.call@1: { max_calls: 1 }
    evm.logs@1: { max_calls: 1 }
steps:
  - id: supply
    tool: evm.call
    with: { address: "{{input.token}}", function: "totalSupply() returns (uint256)" }
  - id: transfers
    tool: evm.logs
    with:
      address: "{{input.token}}"
      event: "Transfer(address indexed from, address indexed to, uint256 value)"
      last_blocks: "{{input.blocks}}"
  - id: bar
    transform: math
    with: { expression: "{{supply.value}} * {{input.percent}} / 100" }
  - id: large
    transform: filter
    with: { list: "{{transfers.logs}}", where: "{{item.args.value}} >= {{bar.value}}" }
  - id: largest
    transform: sort
    with: { list: "{{large.value}}", by: "{{item.args.value}}", order: desc, limit: 10 }
  - id: rows
    transform: map
    with:
      list: "{{largest.value}}"
      to:
        from: "{{item.args.from}}"
        to: "{{item.args.to}}"
        base_units: "{{item.args.value}}"
        transaction: "{{item.transaction_hash}}"
findings:
  - check: transfers.large
    when: "{{large.value}} is_not_empty"
    severity: medium
    title: "A transfer moved {{input.percent}}% of the supply or more"
    data: { count: "{{large.value.length}}", largest: "{{rows.value}}" }
output:
  response: "Transfers in blocks {{transfers.from_block}} to {{transfers.to_block}}: {{transfers.count}}."
  fields:
    - { name: largest, label: The largest, value: "{{rows.value}}" }
