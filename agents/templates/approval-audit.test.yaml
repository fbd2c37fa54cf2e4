cases:
  - name: A stranger is approved beside the router
    inputs:
      wallet: 0xa11ce00000000000000000000000000000000001
      allowed: [0xde300000000000000000000000000000000000e2]
    expect:
      response: "Approvals found: 2. Not on your list: 1."
      findings:
        - check: approvals.unlisted
          data: { approvals: [{ symbol: CLEAN, spender: 0xbad0000000000000000000000000000000000005 }] }
  - name: A wallet that approved nobody
    inputs: { wallet: 0xb0b0000000000000000000000000000000000002 }
    expect:
      findings:
        - { check: approvals.unlisted, outcome: not_found }
