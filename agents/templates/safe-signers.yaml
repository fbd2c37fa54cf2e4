name: example/safe-signers
version: 1.0.0
description: Checks a Safe's signers and threshold against what you expect.
inputs:
  safe: { type: address, description: The Safe's address }
  signers: { type: "address[]", description: The signers that it should have }
  threshold: { type: uint8, default: 2, description: The fewest signatures that it should need }
permissions:
  networks: [ethereum, base, robinhood, sepolia, base-sepolia, robinhood-testnet, local, demo]
  tools:
    evm.call@1: { max_calls: 2 }
steps:
  - id: owners
    tool: evm.call
    with: { address: "{{input.safe}}", function: "getOwners() returns (address[])" }
  - id: needed
    tool: evm.call
    with: { address: "{{input.safe}}", function: "getThreshold() returns (uint256)" }
  - id: strangers
    transform: filter
    with: { list: "{{owners.value}}", where: "{{input.signers}} not_contains {{item}}" }
  - id: missing
    transform: filter
    with: { list: "{{input.signers}}", where: "{{owners.value}} not_contains {{item}}" }
findings:
  - check: safe.unexpected_signer
    when: "{{strangers.value}} is_not_empty"
    severity: high
    title: It has a signer that you did not list
    data: { signers: "{{strangers.value}}" }
  - check: safe.missing_signer
    when: "{{missing.value}} is_not_empty"
    severity: medium
    title: One of your signers is missing
    data: { signers: "{{missing.value}}" }
  - check: safe.low_threshold
    when: "{{needed.value}} < {{input.threshold}}"
    severity: high
    title: "It needs fewer than {{input.threshold}} signatures"
output:
  # A module can act with no signature at all. The tool `evm.control` lists those.
  response: "It needs {{needed.value}} of {{owners.value.length}} signatures. Its modules were not read."
  fields:
    - { name: signers, label: Signers, value: "{{owners.value}}" }
