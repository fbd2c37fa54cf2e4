cases:
  - name: A token that meets every rule
    inputs: { token: 0xde30000000000000000000000000000000000002 }
    expect:
      findings:
        - { check: listing.unsellable, outcome: not_found }
        - { check: listing.powers, outcome: not_found }
        - { check: listing.concentrated, outcome: not_found }
  - name: A honeypot
    inputs: { token: 0xde30000000000000000000000000000000000003 }
    expect:
      findings:
        - { check: listing.unsellable, severity: critical }
        - { check: listing.concentrated, data: { percent: 45 } }
  - name: A token whose owner can mint
    inputs: { token: 0xde30000000000000000000000000000000000001 }
    expect:
      findings:
        - { check: listing.powers, data: { holders: [{ address: 0xa11ce00000000000000000000000000000000001 }] } }
