cases:
  - name: An owner with most of the supply
    inputs: { token: 0xde30000000000000000000000000000000000001 }
    expect:
      findings:
        - { check: owner.large_share, outcome: found, severity: medium }
      outputs: { owner: 0xa11ce00000000000000000000000000000000001, share: 60 }
  - name: An owner below the limit
    inputs: { token: 0xde30000000000000000000000000000000000004, limit: 30 }
    expect:
      findings:
        - { check: owner.large_share, outcome: not_found }
      outputs: { share: 25 }
  - name: An address without owner() is not checked
    inputs: { token: 0xb0b0000000000000000000000000000000000002 }
    expect:
      status: partial
      findings:
        - { check: owner.large_share, outcome: not_checked }
