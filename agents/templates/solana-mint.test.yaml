cases:
  - name: A plain mint with no authorities
    inputs: { mint: DemoFixed1111111111111111111111111111111111 }
    expect:
      outputs: { supply: "21,000,000" }
      findings:
        - { check: listing.authority, outcome: not_found }
        - { check: listing.extension, outcome: not_found }
  - name: A mint with a fee and a permanent delegate
    inputs: { mint: DemoMint11111111111111111111111111111111111 }
    expect:
      findings:
        - { check: listing.authority, outcome: found }
        - { check: listing.extension, data: { extensions: [TransferFeeConfig, PermanentDelegate] } }
  - name: A pool is no mint, and passes no rule
    inputs: { mint: BwHYFyTzJQWfyRMpQsASPtjk5rY7rLdFJqY2s7G5YDCo }
    expect:
      status: partial
      findings:
        - { check: listing.authority, outcome: not_checked }
        - { check: listing.extension, outcome: not_checked }
