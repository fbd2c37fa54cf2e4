name: example/solana-program
version: 1.0.0
description: Checks that a Solana program was not deployed again since your review, and who can upgrade it.
inputs:
  program: { type: address, description: The program's address }
  slot: { type: uint64, description: The slot at which you reviewed it }
  authority: { type: address, description: The upgrade authority that you expect }
permissions:
  networks: [solana, solana-devnet, local-solana, demo-solana]
  addresses: { returned_by_chain: true }
  tools:
    solana.program@1: { max_calls: 2 }
steps:
  - { id: program, tool: solana.program, with: { address: "{{input.program}}" } }
findings:
  - check: program.redeployed
    when: "{{program.last_deployed_slot}} > {{input.slot}}"
    severity: high
    title: "It was deployed again after slot {{input.slot}}"
    data: { slot: "{{program.last_deployed_slot}}" }
  - check: program.other_authority
    when:
      all: ["{{program.is_upgradeable}}", "{{program.upgrade_authority}} != {{input.authority}}"]
    severity: high
    title: "Someone other than {{input.authority}} can upgrade it"
    data: { authority: "{{program.upgrade_authority}}" }
