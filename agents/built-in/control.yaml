name: inquest/control
version: 1.0.0
description: Follows an EVM contract's code, owners, admins and roles to the keys at the end.
inputs:
  address: { type: address, description: "The contract's address" }
permissions:
  networks: [ethereum, base, robinhood, sepolia, base-sepolia, robinhood-testnet, local, demo]
  addresses: { returned_by_chain: true }
  tools:
    evm.account@1: { max_calls: 1 }
    evm.proxy@1: { max_calls: 3000 }
    evm.powers@1: { max_calls: 7000 }
    evm.control@1: { max_calls: 7000 }
  limits: { calls: 15000, time: 2m, report_size: 8MiB }
steps:
  - { id: account, tool: evm.account, with: { address: "{{input.address}}" } }
  - { id: proxy, tool: evm.proxy, with: { address: "{{input.address}}" } }
  # Getters can name one owner while the code obeys another, so the holders of powers are followed too.
  - { id: powers, tool: evm.powers, with: { address: "{{input.address}}" } }
  - { id: control, tool: evm.control, with: { address: "{{input.address}}", holders: "{{powers.holders}}" } }
