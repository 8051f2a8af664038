package e2e_test

import (
	"database/sql"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const refundPolicy = `default: deny
rules:
  - {name: payments, match: {kind: http, host: api.example.com}, effect: allow}
  - name: big-refunds
    match: {kind: http, method: POST, host: api.example.com, path: /v1/refunds/**}
    when: action.json.amount > 10000
    effect: ask
    approvers: {team: finance, count: 2}
    expires: 4h
`

func TestARefundWaitsForTwoPeopleAndRunsOnce(t *testing.T) {
	harness.Each(t, func(t *testing.T, site *harness.Site) {
		ctx, slack, discord := harness.Context(t), slacktest.New(t), discordtest.New(t)
		slack.LiftRateLimits()
		site = site.With(slack.SocketEnv()...).With(discord.Env()...).With("COUNTERSIGN_LOG_LEVEL=debug")
		adaInSlack, bobInSlack := slack.AddUser(slacktest.User{ID: "U0ADA", Name: "ada"}), slack.AddUser(slacktest.User{ID: "U0BOB", Name: "bob"})
		bobInDiscord, cyInDiscord := discord.AddUser(discordtest.Profile{Name: "bob"}), discord.AddUser(discordtest.Profile{Name: "cy"})
		ada := site.Person("ada", "--admin", "--team", "finance", "--slack", adaInSlack.ID)
		bob := site.Person("bob", "--team", "finance", "--slack", bobInSlack.ID, "--discord", bobInDiscord.ID)
		site.Person("cy", "--team", "finance", "--discord", cyInDiscord.ID)
		key := site.Key("hermes", "--owner", "ada")
		node := site.Serve()
		node.As(ada).Run("policy", "apply", site.File("policy.yaml", refundPolicy))

		secrets := []string{"sk_" + "live_4eC39HqLyjWDarjtT1zdp7dc", "planted" + "QueryValue7391", "planted" + "Password5528", "gh" + "p_Zx81kQm3Vb7Lp0Rt5Yw2Nc9Hd4Fj6Sg1AeUo"}
		refund := client.ActionRequest{Action: client.Action{
			Kind: client.ActionHTTP, Method: "POST", URL: "https://api.example.com/v1/refunds/ch_77?api_key=" + secrets[1],
			Headers: map[string]string{"Authorization": "Bearer " + secrets[0], "Content-Type": "application/json"},
			Body:    `{"amount": 2531700, "password": "` + secrets[2] + `"}`, Explanation: "Found the order with " + secrets[3],
		}}
		agent := node.Client(key)
		id := testkit.Must(agent.Act(ctx, refund, 0))(t).ReviewID
		stillHeld := func(votes int) {
			t.Helper()
			verdict := testkit.Must(agent.Act(ctx, refund, 0))(t)
			if r := testkit.Must(agent.Get(ctx, id, 0))(t); verdict.Decision != client.DecisionPending || verdict.ReviewID != id || len(r.Votes) != votes {
				t.Fatalf("want it held with %d votes: %+v, %+v", votes, verdict, r.Votes)
			}
		}
		slackCard := testkit.Must(slack.WaitMessage(ctx, "api.example.com", "2531700", "big-refunds"))(t)
		harness.Eventually(t, "both platforms", func() bool {
			posted := discord.Messages(discordtest.ChannelID)
			return slack.Sockets() > 0 && discord.Connections() > 0 && len(posted) > 0 && len(posted[0].Labels()) > 0
		})
		discordCard := discord.Messages(discordtest.ChannelID)[0]
		var heard []string
		inSlack := func(who *slacktest.Person, reply string) {
			t.Helper()
			if err := who.Click(slackCard.Screen, "Approve"); err != nil {
				t.Fatal(err)
			}
			heard = append(heard, testkit.Must(who.WaitPrivate(ctx, reply))(t).Blocks)
		}
		inDiscord := func(who *discordtest.User, reply string) {
			t.Helper()
			click := testkit.Must(who.Click(ctx, discordCard, "Approve"))(t)
			harness.Eventually(t, "a reply in Discord", func() bool { return len(click.Replies()) > 0 })
			cliHas(t, click.Replies()[0].Text, reply)
			heard = append(heard, click.Replies()[0].Markup)
		}

		inSlack(adaInSlack, "started")
		stillHeld(0)
		inSlack(bobInSlack, "You approved. It still waits for more people.")
		inDiscord(bobInDiscord, "already")
		cliEnded(t, node.As(bob).Try("answer", id, "approve"), 2, "", "already")
		stillHeld(1)
		inDiscord(cyInDiscord, "Approved by cy")

		allowed := refundRetries(t, agent, refund, 50)
		if len(allowed) != 1 {
			t.Fatalf("%d of 50 retries were allowed", len(allowed))
		}
		jwks := testkit.Must(agent.JWKS(ctx))(t)
		permit := testkit.Must(client.VerifyPermit(allowed[0].Permit, jwks, client.Attempt{Agent: "hermes", Action: refund.Action}, time.Now()))(t)
		if !slices.Equal(permit.Approvers, []string{"bob", "cy"}) {
			t.Errorf("the permit names %v", permit.Approvers)
		}
		harness.Eventually(t, "both cards to close", func() bool {
			now, _ := slack.Current(slackCard)
			return !slices.Contains(now.Labels(), "Approve") && !slices.Contains(discord.Messages(discordtest.ChannelID)[0].Labels(), "Approve")
		})

		node.Kill()
		for _, m := range slack.Messages() {
			heard = append(heard, m.Text, m.Blocks, m.Notification)
		}
		for _, m := range discord.Messages(discordtest.ChannelID) {
			heard = append(heard, m.Text, m.Markup, fmt.Sprint(m.Files))
		}
		stored := refundStored(t, site.Database)
		cliHas(t, stored, "2531700")
		for place, text := range map[string]string{"the database": stored, "the log": node.Log.String(), "chat": strings.Join(heard, "\n")} {
			for _, secret := range append(secrets, key, ada, allowed[0].Permit) {
				if strings.Contains(text, secret) || strings.Contains(text, hex.EncodeToString([]byte(secret))) {
					t.Errorf("%s holds %.12s…", place, secret)
				}
			}
		}
	})
}

// refundRetries sends an action many times at once, and returns the verdicts that allow it.
func refundRetries(t *testing.T, agent *client.Client, request client.ActionRequest, times int) []*client.Verdict {
	verdicts, start := make([]*client.Verdict, times), make(chan struct{})
	var retries sync.WaitGroup
	for i := range verdicts {
		retries.Go(func() {
			<-start
			var err error
			if verdicts[i], err = agent.Act(t.Context(), request, 0); err != nil {
				t.Error(err)
			}
		})
	}
	close(start)
	retries.Wait()
	return slices.DeleteFunc(verdicts, func(v *client.Verdict) bool { return v == nil || !v.Allowed() })
}

// refundStored is every byte of SQLite's files, or every row in PostgreSQL, whose files are compressed.
func refundStored(t *testing.T, database storage.Config) string {
	t.Helper()
	var all strings.Builder
	if database.URL == "" {
		for _, file := range testkit.Must(filepath.Glob(filepath.Join(database.Dir, "*")))(t) {
			all.Write(testkit.Must(os.ReadFile(file))(t))
		}
		return all.String()
	}
	db := testkit.Must(sql.Open("postgres", database.URL))(t)
	defer func() { _ = db.Close() }()
	var rows string
	if err := db.QueryRowContext(t.Context(), `
		SELECT string_agg(query_to_xml(format('SELECT r::text FROM %I r', tablename), false, false, '')::text, '')
		FROM pg_tables WHERE schemaname = current_schema()`).Scan(&rows); err != nil {
		t.Fatal(err)
	}
	return rows
}
