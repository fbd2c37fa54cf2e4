cases:
  - name: A stranger is a delegate
    inputs: { wallet: DemoUser11111111111111111111111111111111113 }
    expect:
      outputs: { balance: 1.5 }
      findings:
        - { check: wallet.low_balance, outcome: not_found }
        - check: wallet.unlisted_delegate
          data: { accounts: [{ delegate: DemoAdmin1111111111111111111111111111111111 }] }
  - name: The delegate is trusted, and the balance is low
    inputs:
      wallet: DemoUser11111111111111111111111111111111113
      allowed: [DemoAdmin1111111111111111111111111111111111]
      minimum: 2
    expect:
      findings:
        - { check: wallet.low_balance, outcome: found }
        - { check: wallet.unlisted_delegate, outcome: not_found }
  - name: A token account is no wallet
    inputs: { wallet: DemoTokenAccount111111111111111111111111111 }
    expect:
      status: partial
      findings:
        - { check: wallet.other_kind, data: { kind: token_account } }
        - { check: wallet.unlisted_delegate, outcome: not_checked }
