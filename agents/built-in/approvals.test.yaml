cases:
  - name: A wallet with two approvals
    inputs: { address: 0xa11ce00000000000000000000000000000000001 }
    expect:
      findings:
        - { check: evm.approval, severity: high, data: { spender: 0xbad0000000000000000000000000000000000005 } }
        - { check: evm.approval, data: { unlimited: true } }
