version: "2"

linters:
  default: standard
  enable: [depguard, errorlint, misspell, nilerr, nolintlint, revive, sloglint, unconvert]
  settings:
    misspell:
      ignore-rules: [mosquitto]
    depguard:
      rules:
        review:
          files: ["**/review/**", "!$test"]
          list-mode: lax
          allow: [github.com/countersign-bot/countersign/review]
          deny:
            - {pkg: github.com/countersign-bot/countersign, desc: review imports nothing else of ours}
            - {pkg: database/sql, desc: review knows no SQL}
        review-top:
          files: ["**/review/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/countersign-bot/countersign/review/bind, desc: nothing in review imports bind}
            - {pkg: github.com/countersign-bot/countersign/review/feed, desc: nothing in review imports feed}
            - {pkg: github.com/countersign-bot/countersign/review/queue, desc: nothing in review imports queue}
            - {pkg: github.com/countersign-bot/countersign/review/replay, desc: nothing in review imports replay}
            - {pkg: github.com/countersign-bot/countersign/review/sheet, desc: nothing in review imports sheet}
            - {pkg: github.com/countersign-bot/countersign/review/survey, desc: nothing in review imports survey}
            - {pkg: github.com/countersign-bot/countersign/review/upkeep, desc: nothing in review imports upkeep}
        replay:
          files: ["**/review/replay/**", "**/adapters/hook/history/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: net/http, desc: a replay is offline}
            - {pkg: os/exec, desc: a replay runs nothing}
            - {pkg: github.com/countersign-bot/countersign/review/bind, desc: a replay does not look at today's disk}
            - {pkg: github.com/countersign-bot/countersign/review/survey, desc: a replay does not look at today's disk}
        joining:
          files: ["**/review/joining/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/countersign-bot/countersign/review$, desc: the core imports joining}
        below-the-core:
          files: ["**/review/*/**", "!**/review/joining/**", "!**/review/feed/**", "!**/review/outline/**", "!**/review/pairing/**", "!**/review/queue/**", "!**/review/sheet/**", "!**/review/upkeep/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/countersign-bot/countersign/review$, desc: only the rooms above the core import it}
            - {pkg: github.com/countersign-bot/countersign/review/identity, desc: only the core and the rooms above it import identity}
        below-the-ledger:
          files: ["**/review/*/**", "!**/review/feed/**", "!**/review/outline/**", "!**/review/pairing/**", "!**/review/queue/**", "!**/review/sheet/**", "!**/review/upkeep/**", "!**/review/identity/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/countersign-bot/countersign/review/ledger, desc: the pure packages know no record}
        edges:
          files: ["**/adapters/**", "**/bot/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/countersign-bot/countersign/review/upkeep, desc: only commands and the server do upkeep}
        storage:
          files: ["**/storage/**", "**/migrations/**", "!**/storage/testkit/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/countersign-bot/countersign/review
            - github.com/countersign-bot/countersign/storage
            - github.com/countersign-bot/countersign/migrations
          deny:
            - {pkg: github.com/countersign-bot/countersign, desc: storage imports only review and migrations}
        bot:
          files: ["**/bot/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/countersign-bot/countersign/review
            - github.com/countersign-bot/countersign/bot/card
            - github.com/countersign-bot/countersign/bot/delivery
          deny:
            - {pkg: github.com/countersign-bot/countersign, desc: "the conversation imports only review, card and delivery"}
        delivery:
          files: ["**/bot/delivery/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/countersign-bot/countersign/review
            - github.com/countersign-bot/countersign/bot/card
          deny:
            - {pkg: github.com/countersign-bot/countersign, desc: delivery imports only review and card}
        card:
          files: ["**/bot/card/**", "!$test"]
          list-mode: lax
          allow: [github.com/countersign-bot/countersign/review]
          deny:
            - {pkg: github.com/countersign-bot/countersign, desc: card imports only review}
            - {pkg: context, desc: card only draws what it is given}
        adapters:
          files: ["**/adapters/**", "!**/adapters/gate/**", "!**/adapters/hook/**", "!**/adapters/mcp/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/countersign-bot/countersign/review
            - github.com/countersign-bot/countersign/bot
            - github.com/countersign-bot/countersign/adapters/httpstatus
            - github.com/countersign-bot/countersign/adapters/intake
            - github.com/countersign-bot/countersign/adapters/webhook/client
          deny:
            - {pkg: github.com/countersign-bot/countersign, desc: "an adapter imports only review, bot, httpstatus, intake and the API client"}
        client:
          files: ["**/adapters/webhook/client/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/countersign-bot/countersign/adapters, desc: a program that uses the client does not link the server}
            - {pkg: github.com/countersign-bot/countersign/bot, desc: a program that uses the client does not link the server}
            - {pkg: github.com/countersign-bot/countersign/review$, desc: a program that uses the client does not link the server}
        gate:
          files: ["**/adapters/gate/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/countersign-bot/countersign/review
            - github.com/countersign-bot/countersign/adapters/gate
            - github.com/countersign-bot/countersign/adapters/intake
            - github.com/countersign-bot/countersign/adapters/mcp/rpc
            - github.com/countersign-bot/countersign/adapters/scrub
            - github.com/countersign-bot/countersign/adapters/webhook/client
          deny:
            - {pkg: github.com/countersign-bot/countersign, desc: "the gate imports only review, its own packages, intake, mcp/rpc, scrub and the API client"}
        mcp:
          files: ["**/adapters/mcp/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/countersign-bot/countersign/review
            - github.com/countersign-bot/countersign/adapters/intake
            - github.com/countersign-bot/countersign/adapters/mcp
            - github.com/countersign-bot/countersign/adapters/scrub
            - github.com/countersign-bot/countersign/adapters/webhook/client
          deny:
            - {pkg: github.com/countersign-bot/countersign, desc: "mcp imports only review, its own packages, intake, scrub and the API client"}
        hook:
          files: ["**/adapters/hook/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/countersign-bot/countersign/review
            - github.com/countersign-bot/countersign/adapters/hook
            - github.com/countersign-bot/countersign/adapters/webhook/client
          deny:
            - {pkg: github.com/countersign-bot/countersign, desc: "the hook imports only review, its own packages and the API client"}
        binary:
          files: ["**/cmd/countersign/**", "!**/cmd/countersign/tests/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: testing, desc: test helpers stay out of the binary}
            - {pkg: github.com/countersign-bot/countersign/adapters/discord/discordtest, desc: test helpers stay out of the binary}
            - {pkg: github.com/countersign-bot/countersign/adapters/model/modeltest, desc: test helpers stay out of the binary}
            - {pkg: github.com/countersign-bot/countersign/adapters/slack/slacktest, desc: test helpers stay out of the binary}
            - {pkg: github.com/countersign-bot/countersign/adapters/web/oidctest, desc: test helpers stay out of the binary}
            - {pkg: github.com/countersign-bot/countersign/cmd/countersign/tests, desc: test helpers stay out of the binary}
            - {pkg: github.com/countersign-bot/countersign/storage/storagetest, desc: test helpers stay out of the binary}
            - {pkg: github.com/countersign-bot/countersign/storage/testkit, desc: test helpers stay out of the binary}
        server:
          files: ["**/cmd/countersign/server/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/countersign-bot/countersign/cmd/countersign, desc: the server knows no command}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
