# A support agent behind the gate: it may read the payments API and make small refunds.
default: deny

teams:
  finance: {slack_channel: C012AB3CD}

agents:
  support: {slack_channel: C045EF6GH}   # its other cards and its notifications

rules:
  - name: look-ups
    match: {kind: http, method: GET, host: api.example.com}
    effect: allow

  - name: refunds
    match: {kind: http, method: POST, host: api.example.com, path: /v1/refunds/**}
    effect: allow
    limit: {sum: action.json.amount, max: 500000, per: 24h}   # past that, people are asked

  # Ask beats allow. A body with no readable amount is held too.
  - name: big-refunds
    match: {kind: http, method: POST, host: api.example.com, path: /v1/refunds/**}
    when: action.json.amount > 10000
    effect: ask
    title: "Refund {action.json.amount} cents"
    approvers: {team: finance, count: 2}
    expires: 4h
    ignore_headers: [X-Nonce]

tests:
  - {method: POST, url: "https://api.example.com/v1/refunds/7", body: {amount: 10000}, expect: allow}
  - {method: POST, url: "https://api.example.com/v1/refunds/7", body: {amount: 10001}, expect: ask, approvers: {team: finance, count: 2}}
  - {method: DELETE, url: "https://api.example.com/v1/customers/7", expect: deny}
