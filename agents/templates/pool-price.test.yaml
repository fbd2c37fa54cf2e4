cases:
  - name: 500,000 tokens against 5 ether
    inputs:
      pool: 0xf4a2afdae280fa58e5c0aaa3edc0964a1d023687
      token: 0xde30000000000000000000000000000000000003
    expect:
      outputs: { price: 0.00001, depth: 5 }
      findings:
        - { check: pool.shallow, outcome: found }
  - name: The same pool from its other side
    inputs:
      pool: 0xf4a2afdae280fa58e5c0aaa3edc0964a1d023687
      token: 0xde300000000000000000000000000000000000e0
    expect:
      outputs: { price: 100000 }
      findings:
        - { check: pool.shallow, outcome: not_found }
  - name: A token that is not in the pool has no price
    inputs:
      pool: 0xf4a2afdae280fa58e5c0aaa3edc0964a1d023687
      token: 0xde30000000000000000000000000000000000001
    expect:
      status: partial
      outputs: { price: null }
      findings:
        - { check: pool.shallow, outcome: not_checked }
