cases:
  - name: A payment in ether
    inputs:
      transaction:
        from: 0xa11ce00000000000000000000000000000000001
        to: 0xb0b0000000000000000000000000000000000002
        value: "0x1"
    expect:
      findings:
        - { check: evm.tx.result, data: { success: true, gas_used: 21000 } }
