cases:
  - name: The mint and the pool's funding are large, and a gift of 5% is not
    inputs: { token: 0xde30000000000000000000000000000000000001, percent: 10 }
    expect:
      findings:
        - check: transfers.large
          data:
            count: 2
            largest:
              - { to: 0xa11ce00000000000000000000000000000000001, base_units: 1e24 }
              - { from: 0xa11ce00000000000000000000000000000000001, base_units: 35e22 }
  - name: Nothing moved lately
    inputs: { token: 0xde30000000000000000000000000000000000001, blocks: 10 }
    expect:
      findings:
        - { check: transfers.large, outcome: not_found }
