cases:
  - name: The signers are as expected
    inputs:
      safe: 0xde300000000000000000000000000000000000c2
      signers:
        - 0xb0b0000000000000000000000000000000000002
        - 0xca20100000000000000000000000000000000003
        - 0xda7e000000000000000000000000000000000004
    expect:
      response: It needs 2 of 3 signatures
      findings:
        - { check: safe.unexpected_signer, outcome: not_found }
        - { check: safe.missing_signer, outcome: not_found }
        - { check: safe.low_threshold, outcome: not_found }
  - name: A signer was swapped, and the threshold is too low
    inputs:
      safe: 0xde300000000000000000000000000000000000c2
      threshold: 3
      signers:
        - 0xa11ce00000000000000000000000000000000001
        - 0xb0b0000000000000000000000000000000000002
        - 0xca20100000000000000000000000000000000003
    expect:
      findings:
        - { check: safe.unexpected_signer, data: { signers: [0xda7e000000000000000000000000000000000004] } }
        - { check: safe.missing_signer, data: { signers: [0xa11ce00000000000000000000000000000000001] } }
        - { check: safe.low_threshold, severity: high }
