# Coding agents with Auto Review: the model may settle edits and commands, people settle the network.
# A policy replaces the starter whole, so copy the starter's deny rules into yours.
default: ask
permission: auto_review
capabilities: {network: restricted, host: restricted}

agents:
  intern: {permission: restricted, planning: review_required}

teams:
  maintainers: {discord_channel: "1180000000000000001", discord_role: "1180000000000000002"}

rules:
  - name: reads
    match: {read_only: true}
    effect: allow

  - name: workspace-work
    match: {ordinary: true}
    effect: allow

  - name: status-reads
    match: {status_read: true}
    effect: allow

  - name: documentation
    match: {method: GET, host: [docs.example.com, "*.docs.example.com"]}
    effect: allow

  - name: wiki-reads
    match: {server: wiki, read_only_hint: true}
    effect: allow

  - name: pipelines
    match: {path: [.github/workflows/**, migrations/**], read_only: false}
    effect: ask
    approvers: {team: maintainers}
    self_approval: true

  - name: merges
    match: {server: github, tool: "merge_*"}
    effect: ask
    title: "Merge into {action.input.owner}/{action.input.repo}"
    approvers: {team: maintainers}

tests:
  - {command: go test ./..., expect: allow}
  - {command: git push --force, expect: ask}
  - {path: .github/workflows/ci.yml, expect: ask, approvers: {team: maintainers}}
  - {server: wiki, tool: search, read_only_hint: true, expect: allow}
