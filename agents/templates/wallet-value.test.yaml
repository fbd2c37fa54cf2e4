cases:
  - name: 12.5 ether at 2,000.10 dollars
    inputs: { wallet: 0xa11ce00000000000000000000000000000000001 }
    # A test reaches no host. It gets these replies.
    web:
      - url: https://api.coingecko.com/api/v3/simple/price?ids=ethereum
        body: '{"ethereum": {"usd": 2000.10}}'
    expect:
      outputs: { value: 25001.25 }
      findings:
        - { check: wallet.low_value, outcome: not_found }
  - name: Without a price there is no answer
    inputs: { wallet: 0xa11ce00000000000000000000000000000000001 }
    web:
      - { url: "https://api.coingecko.com/api/v3/simple/price", status: 429 }
    expect:
      status: partial
      findings:
        - { check: wallet.low_value, outcome: not_checked }
