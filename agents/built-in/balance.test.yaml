cases:
  - name: An EVM wallet
    inputs: { address: 0xa11ce00000000000000000000000000000000001 }
    expect:
      findings:
        - { check: evm.account, data: { kind: eoa, balance: 12.5e18 } }
  - name: A Solana wallet
    inputs: { address: DemoUser11111111111111111111111111111111113 }
    expect:
      findings:
        - { check: solana.account, data: { balance: 1.5e9 } }
