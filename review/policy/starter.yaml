# The starter policy. Reads and ordinary work inside the workspace pass, and the rest asks.
# Credentials, destructive commands and commands that cannot be read always go to a person.
default: ask
permission: restricted
planning: standard

# Tests keep a later edit from letting something through. A policy that misses one is refused.
# tests:
#   - {command: git push --force, expect: ask}
#   - {path: .claude/settings.json, expect: deny}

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

  - name: countersign-commands
    match:
      command:
        - countersign key *
        - countersign person *
        - countersign audit *
        - countersign backup *
        - countersign restore *
        - countersign serve *
        - countersign doctor *
        - countersign secret *
        - countersign answer *
        - countersign inbox *
        - countersign attachment *
        - countersign message *
        - countersign away *
        - countersign budgets *
        - countersign grant *
        - countersign pause *
        - countersign resume *
        - countersign activity *
        - countersign model *
        - countersign policy history *
        - countersign policy apply *
        - countersign policy replay *
        - countersign policy show *
        - countersign policy test *
        - countersign hook *
    effect: deny
    reason: That Countersign command is for people. Ask a person to run it.

  - name: countersign-data
    match:
      path:
        - "~/.config/countersign/**"
        - "~/Library/Application Support/countersign/**"
        # DATA_DIR
    effect: deny
    reason: Countersign's data folder is closed to agents.

  - name: hook-settings
    match:
      path:
        - "**/.claude"
        - "**/.claude/settings*.json"
        - "**/.codex"
        - "**/.codex/hooks.json"
        - "**/.codex/config.toml"
        - "**/.codex/*.config.toml"
        - "**/.codex/rules/**"
        - "**/.gemini"
        - "**/.gemini/settings.json"
        - "**/.gemini/trustedFolders.json"
        - "**/.gemini/extensions/**"
        - "**/.cursor"
        - "**/.cursor/sandbox.json"
        - "**/.cursor/hooks.json"
        - "/etc/{claude-code,codex,gemini-cli,cursor}/**"
        - "/Library/Application Support/{ClaudeCode,GeminiCli,Cursor}/**"
        - "C:/Program{Data, Files}/{ClaudeCode,gemini-cli,Cursor}/**"
    effect: deny
    reason: An agent's hook settings are closed to it. Ask a person to change them.
