cases:
  - name: A token whose owner can mint
    inputs: { address: 0xde30000000000000000000000000000000000001 }
    expect:
      findings:
        - { check: evm.power.mint, data: { holders: [0xa11ce00000000000000000000000000000000001] } }
  - name: A Solana wallet with a delegate
    inputs: { address: DemoUser11111111111111111111111111111111113 }
    expect:
      findings:
        - { check: solana.approvals, severity: high }
  - name: A Solana pool, which its token's issuer can empty
    network: demo-solana
    inputs: { address: BwHYFyTzJQWfyRMpQsASPtjk5rY7rLdFJqY2s7G5YDCo }
    expect:
      status: partial
      findings:
        - { check: solana.liquidity, data: { withdrawable_bps: 8000 } }
        - { check: solana.pool, outcome: not_checked }
