package discord

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
)

const connected = "Connected to Discord's Gateway"

func TestOfSeveralNodesOneDecidesAndReplies(t *testing.T) {
	r := newRig(t)
	var stops []func()
	for range 3 {
		stops = append(stops, r.listen(r.surface()))
	}
	i := r.click(r.ada, r.question(), "yes")
	for range stops {
		<-r.script.claimed
	}
	for _, stop := range stops {
		stop()
	}
	same(t, "decisions", len(r.script.heard()), 1)
	same(t, "responses", i.Responses(), 1)
	same(t, "reply", r.onlyReply(i).Text, "Noted.")
	same(t, "warnings", strings.Count(r.logs.String(), "level=WARN"), 0)
}

func TestTheGatewayComesBack(t *testing.T) {
	t.Parallel()
	for name, cut := range map[string]func(*discordtest.Server){
		"dropped":            (*discordtest.Server).DropConnections,
		"asked to reconnect": (*discordtest.Server).AskToReconnect,
		"session timed out":  func(fake *discordtest.Server) { fake.CloseConnections(4009) },
		"dropped in an outage": func(fake *discordtest.Server) {
			fake.Inject(discordtest.Fault{Kind: discordtest.Outage, Route: "/gateway", Times: 3})
			fake.DropConnections()
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			s := r.surface()
			same(t, "healthy before connecting", s.Health().OK(), false)
			r.listen(s)
			r.waitForLog(connected, 1)
			cut(r.fake)
			r.waitForLog(connected, 2)
			same(t, "health", s.Health().Problem, "")
			r.click(r.ada, r.question(), "yes")
			same(t, "identifies", r.fake.Identifies(), 2)
		})
	}
}

// In discordgo, the first of these blocks Open and the next two deadlock it.
func TestABadHandshakeIsAbandoned(t *testing.T) {
	t.Parallel()
	for name, handshake := range map[string]discordtest.Handshake{
		"silence": discordtest.Silent, "op 7": discordtest.Reconnect, "op 11": discordtest.Acknowledge, "op 9": discordtest.Invalid,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.fake.QueueHandshakes(handshake, handshake)
			s := r.surface()
			s.timing.handshake = 500 * time.Millisecond
			r.run(s)
			r.waitForLog(connected, 1)
			same(t, "reply", r.onlyReply(r.click(r.ada, r.question(), "yes")).Text, "Noted.")
		})
	}
}

func TestABadTokenIsTriedOnce(t *testing.T) {
	r := newRig(t)
	r.config.Token = "wrong"
	s := r.surface()
	s.superviseGateway(r.ctx)
	same(t, "identifies", r.fake.Identifies(), 1)
	same(t, "fix", s.Health().Fix, fixToken)
}

func TestAFlappingGatewayCannotUseUpTheDaysIdentifies(t *testing.T) {
	r := newRig(t)
	r.run(r.surface())
	for n := range identifyBurst + 1 {
		r.waitForLog(connected, n+1)
		r.fake.DropConnections()
	}
	// Without the budget, the next Identify would come within milliseconds.
	ctx, cancel := context.WithTimeout(r.ctx, 300*time.Millisecond)
	defer cancel()
	if r.fake.Wait(ctx, func() bool { return r.fake.Identifies() > identifyBurst+1 }) == nil {
		t.Error("it identified again at once")
	}
}

func TestAGatewayOutageUsesUpNoIdentifies(t *testing.T) {
	r := newRig(t)
	r.fake.Inject(discordtest.Fault{Kind: discordtest.Outage, Route: discordtest.RouteSocket, Times: 2 * identifyBurst})
	s := r.surface()
	s.timing.firstRetry = 2 * time.Nanosecond
	r.listen(s)
	same(t, "identifies", r.fake.Identifies(), 1)
}

func TestButtonsWorkWhileTheCommandCannotBeRegistered(t *testing.T) {
	r := newRig(t)
	lift := r.fake.Inject(discordtest.Fault{Kind: discordtest.Outage, Route: "/commands"})
	s := r.surface()
	r.listen(s)
	r.waitForLog(connected, 1)
	health := s.Health()
	same(t, "a warning", !health.OK() && health.Warning, true)
	r.click(r.ada, r.question(), "yes")
	lift()
	r.wait(func() bool { return len(r.fake.Commands()) == 1 })
}
