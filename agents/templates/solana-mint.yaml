name: example/solana-mint
version: 1.0.0
description: Holds a Solana mint to listing rules, which are no authorities, and only the extensions that you accept.
inputs:
  mint: { type: address, description: The mint's address }
  extensions:
    type: "string[]"
    default: [MetadataPointer, TokenMetadata]
    description: The Token-2022 extensions that you accept
permissions:
  networks: [solana, solana-devnet, local-solana, demo-solana]
  addresses: { returned_by_chain: true }
  tools:
    solana.mint@1: { max_calls: 2 }
steps:
  - { id: mint, tool: solana.mint, with: { address: "{{input.mint}}" } }
  - { id: types, transform: map, with: { list: "{{mint.extensions}}", to: "{{item.type}}" } }
  - id: others
    transform: filter
    with: { list: "{{types.value}}", where: "{{input.extensions}} not_contains {{item}}" }
findings:
  - check: listing.authority
    when:
      any: ["{{mint.mint_authority}} is_not_empty", "{{mint.freeze_authority}} is_not_empty"]
    severity: high
    title: It has a mint or a freeze authority
  - check: listing.extension
    when: "{{others.value}} is_not_empty"
    severity: high
    title: It has an extension that you do not accept
    data: { extensions: "{{others.value}}" }
output:
  fields:
    - { name: supply, label: Supply, value: "{{mint.supply}}", format: number, decimals: "{{mint.decimals}}" }
