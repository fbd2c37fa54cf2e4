name: inquest/name
version: 1.0.0
description: Resolves an ENS name to an address. It runs first whenever an address is given as a name.
inputs:
  name: { type: string, description: "An ENS name, such as vitalik.eth" }
permissions:
  networks: [ethereum, sepolia, local]
  addresses: { returned_by_chain: true }
  tools:
    evm.ens@1: { max_calls: 10 }
  limits: { calls: 10, time: 30s, report_size: 64KiB }
steps:
  - id: ens
    tool: evm.ens
    with: { name: "{{input.name}}" }
