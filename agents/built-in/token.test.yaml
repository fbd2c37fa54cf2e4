cases:
  - name: A honeypot
    inputs: { address: 0xde30000000000000000000000000000000000003 }
    expect:
      findings:
        - { check: evm.trade, severity: critical, data: { sellable: false } }
