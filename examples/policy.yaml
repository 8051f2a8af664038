# Refunds of up to 2,000 cents pass, until they add up to 5,000 in a day. People decide on all else.
default: ask

rules:
  - name: small-refunds
    match: {tool: refund}
    when: action.input.cents <= 2000
    effect: allow
    limit: {sum: action.input.cents, max: 5000, per: 24h}
