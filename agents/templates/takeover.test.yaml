cases:
  - name: One holder has 60%
    inputs: { token: 0xde30000000000000000000000000000000000001 }
    expect:
      findings:
        - { check: holders.majority, data: { holders: [0xa11ce00000000000000000000000000000000001] } }
  - name: Most of the supply is in a pool
    inputs: { token: 0xde30000000000000000000000000000000000002 }
    expect:
      findings:
        - { check: holders.majority, outcome: not_found }
