cases:
  - name: A proxy under a multisig
    inputs: { address: 0xde30000000000000000000000000000000000004 }
    expect:
      findings:
        - { check: evm.proxy, data: { implementation: 0xde300000000000000000000000000000000000c1 } }
        - { check: evm.control, title: 2-of-3 }
