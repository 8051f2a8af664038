package faults_test

import (
	"context"
	"net/http"
	"time"

	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
)

// killsPerCrash is how many kills go by between two crashes of PostgreSQL.
const killsPerCrash = 7

// strike kills one node, or now and then all, and starts them again. Sometimes PostgreSQL crashes first.
func (r *run) strike(ctx context.Context, d dice) {
	r.t.Helper()
	pause(ctx, 300*time.Millisecond+d.upTo(1400*time.Millisecond))
	crash := r.postgres != nil && r.counted(nodeKills) >= killsPerCrash*r.counted(restarts)+killsPerCrash/2
	if crash {
		must(r.t, r.postgres.Stop())
		r.count(restarts)
		pause(ctx, d.upTo(time.Second))
	}
	victims := []*harness.Node{pick(d, r.nodes)}
	if d.oneIn(12) {
		victims = r.nodes
	}
	for _, node := range victims {
		if !node.Running() {
			r.breach(promiseReplies, "%s ended by itself", node.URL)
		}
		node.Kill()
		r.count(nodeKills)
	}
	pause(ctx, d.upTo(150*time.Millisecond))
	if crash {
		must(r.t, r.postgres.Start())
	}
	for _, node := range victims {
		// Another connection may hold the port for a moment.
		harness.Eventually(r.t, "a node to start again", func() bool { return node.TryStart() == nil })
	}
}

// disturbChat plays one fault after another until stop ends, in an order that leaves none out.
func (r *run) disturbChat(stop context.Context, d dice, faults []func() (heal func())) {
	for {
		for _, i := range d.Perm(len(faults)) {
			if !pause(stop, 500*time.Millisecond+d.upTo(2*time.Second)) {
				return
			}
			heal := faults[i]()
			r.count(chatFaults)
			pause(stop, 200*time.Millisecond+d.upTo(800*time.Millisecond))
			heal()
		}
	}
}

func (c *chat) slackFaults() []func() func() {
	faults := []func() func(){c.slack.Outage}
	for _, fault := range []slacktest.Fault{
		{Method: "chat.", Status: http.StatusInternalServerError},
		{Method: "chat.", Status: http.StatusTooManyRequests, RetryAfter: time.Second},
		{Method: "chat.", Stored: true, Hangup: true},
		{Method: "chat.", Stored: true, Hold: true},
		{Hold: true},
	} {
		faults = append(faults, func() func() { return c.slack.Inject(fault) })
	}
	return faults
}

func (c *chat) discordFaults() []func() func() {
	faults := []func() func(){func() func() {
		c.discord.DropConnections()
		return func() {}
	}}
	for _, fault := range []discordtest.Fault{
		{Kind: discordtest.Outage},
		{Kind: discordtest.RateLimit, Route: "/channels/", RetryAfter: time.Second},
		{Kind: discordtest.StoreThenFail, Route: "/channels/"},
		{Kind: discordtest.Stall},
	} {
		faults = append(faults, func() func() { return c.discord.Inject(fault) })
	}
	return faults
}
