cases:
  - name: One of two balances is low
    inputs:
      wallet: 0xa11ce00000000000000000000000000000000001
      tokens: [0xde30000000000000000000000000000000000001, 0xde30000000000000000000000000000000000002]
      minimum: 50000
    expect:
      findings:
        - { check: treasury.low, data: { balances: [{ symbol: CLEAN, amount: 20000 }] } }
      outputs:
        balances: [{ symbol: DEMO, amount: 600000 }, { symbol: CLEAN, amount: 20000 }]
  - name: Every balance is enough
    inputs:
      wallet: 0xa11ce00000000000000000000000000000000001
      tokens: [0xde30000000000000000000000000000000000001]
    expect:
      findings:
        - { check: treasury.low, outcome: not_found }
  - name: An address that is no token leaves the question open
    inputs:
      wallet: 0xa11ce00000000000000000000000000000000001
      tokens: [0xde30000000000000000000000000000000000001, 0xb0b0000000000000000000000000000000000002]
    expect:
      status: partial
      findings:
        - { check: treasury.low, outcome: not_checked }
