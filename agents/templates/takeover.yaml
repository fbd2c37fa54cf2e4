name: example/takeover
version: 1.0.0
description: Counts how few holders together have a majority of a token, in a script.
inputs:
  token: { type: address, description: The token's address }
permissions:
  networks: [ethereum, base, robinhood, sepolia, base-sepolia, robinhood-testnet, local, demo]
  addresses: { returned_by_chain: true }
  tools:
    evm.holders@1: { max_calls: 3000 }
  limits: { time: 2m, report_size: 4MiB }
steps:
  - { id: top, tool: evm.holders, with: { address: "{{input.token}}" } }
  - id: majority
    with: { holders: "{{top.holders}}", supply: "{{top.total_supply}}" }
    # Amounts arrive as decimal text, and BigInt keeps them exact.
    script: |
      export default ({ holders, supply }) => {
        const group = [];
        let held = 0n;
        for (const { address, balance } of holders) {
          group.push(address);
          held += BigInt(balance);
          if (2n * held > BigInt(supply)) return { group };
        }
        return { group: [] };
      };
findings:
  - check: holders.majority
    when: "{{majority.group}} is_not_empty"
    severity: medium
    title: Ten holders or fewer have more than half of the supply
    data: { holders: "{{majority.group}}" }
output:
  fields:
    - { name: group, label: Holders with a majority, value: "{{majority.group}}" }
