cases:
  - name: Nothing changed
    inputs:
      program: DemoProgram11111111111111111111111111111111
      slot: 431000000
      authority: DemoAdmin1111111111111111111111111111111111
    expect:
      findings:
        - { check: program.redeployed, outcome: not_found }
        - { check: program.other_authority, outcome: not_found }
  - name: New code under another authority
    inputs:
      program: DemoProgram11111111111111111111111111111111
      slot: 430999999
      authority: DemoUser11111111111111111111111111111111113
    expect:
      findings:
        - { check: program.redeployed, data: { slot: 431000000 } }
        - { check: program.other_authority, data: { authority: DemoAdmin1111111111111111111111111111111111 } }
  - name: A wallet is no program, and passes no rule
    inputs:
      program: DemoUser11111111111111111111111111111111113
      slot: 431000000
      authority: DemoAdmin1111111111111111111111111111111111
    expect:
      status: partial
      findings:
        - { check: program.redeployed, outcome: not_checked }
        - { check: program.other_authority, outcome: not_checked }
