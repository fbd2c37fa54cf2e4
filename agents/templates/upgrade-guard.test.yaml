cases:
  - name: The reviewed code runs
    inputs:
      proxy: 0xde30000000000000000000000000000000000004
      reviewed: 0xde300000000000000000000000000000000000c1
    expect:
      findings:
        - { check: upgrade.other_code, outcome: not_found }
  - name: Other code runs
    inputs:
      proxy: 0xde30000000000000000000000000000000000004
      reviewed: 0xde300000000000000000000000000000000000c3
    expect:
      findings:
        - { check: upgrade.other_code, data: { implementation: 0xde300000000000000000000000000000000000c1 } }
  - name: It is no proxy at all
    inputs:
      proxy: 0xde30000000000000000000000000000000000001
      reviewed: 0xde300000000000000000000000000000000000c1
    expect:
      findings:
        - { check: upgrade.other_code, data: { implementation: null } }
