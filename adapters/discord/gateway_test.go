package discord

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/review/backoff"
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

// settled waits until the surface has connected so many times, and checks how many of those were new sessions.
func (r *rig) settled(s *Surface, connections, identifies int) {
	r.t.Helper()
	r.waitForLog(connected, connections)
	same(r.t, "health", s.Health().Problem, "")
	same(r.t, "identifies", r.fake.Identifies(), identifies)
	same(r.t, "resumes", r.fake.Resumes(), connections-identifies)
}

func TestAClickInTheGapIsReplayedOnce(t *testing.T) {
	t.Parallel()
	for name, cut := range map[string]func(*discordtest.Server){
		"dropped":            (*discordtest.Server).DropConnections,
		"asked to reconnect": (*discordtest.Server).AskToReconnect,
		"unknown error":      func(fake *discordtest.Server) { fake.CloseConnections(4000) },
		"invalid, resumable": func(fake *discordtest.Server) { fake.InvalidateSessions(true) },
		"dropped in an outage": func(fake *discordtest.Server) {
			fake.Inject(discordtest.Fault{Kind: discordtest.Outage, Route: discordtest.RouteSocket, Times: resumeTries - 1})
			fake.DropConnections()
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			s := r.surface()
			s.timing.retries = backoff.Every(50 * time.Millisecond)
			same(t, "healthy before connecting", s.Health().OK(), false)
			r.listen(s)
			before, during := r.question(), r.question()
			r.click(r.ada, before, "yes")
			cut(r.fake)
			same(t, "reply", r.onlyReply(r.click(r.ada, during, "yes")).Text, "Noted.")
			r.settled(s, 2, 1)
			same(t, "interactions received", len(r.script.claimed), 2)
		})
	}
}

func TestALostSessionIsReplaced(t *testing.T) {
	t.Parallel()
	for name, cut := range map[string]func(*discordtest.Server){
		"timed out":    func(fake *discordtest.Server) { fake.CloseConnections(4009) },
		"bad sequence": func(fake *discordtest.Server) { fake.CloseConnections(4007) },
		"invalid":      func(fake *discordtest.Server) { fake.InvalidateSessions(false) },
		"expired":      (*discordtest.Server).ExpireSessions,
		"out of reach": func(fake *discordtest.Server) {
			fake.Inject(discordtest.Fault{Kind: discordtest.Outage, Route: discordtest.RouteSocket, Times: resumeTries})
			fake.DropConnections()
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			s := r.surface()
			r.listen(s)
			r.waitForLog(connected, 1)
			cut(r.fake)
			r.settled(s, 2, 2)
			r.click(r.ada, r.question(), "yes")
		})
	}
}

func TestASilentConnectionIsFoundByItsHeartbeat(t *testing.T) {
	r := newRig(t)
	r.fake.SetHeartbeat(50 * time.Millisecond)
	r.listen(r.surface())
	r.waitForLog(connected, 1)
	r.fake.MuteConnections()
	r.wait(func() bool { return r.fake.Resumes() > 0 })
}

func TestAFinalCloseCodeEndsTheTries(t *testing.T) {
	t.Parallel()
	for code, says := range map[int]string{4004: "refused the bot token", 4014: "code 4014"} {
		t.Run(says, func(t *testing.T) {
			r := newRig(t)
			s := r.surface()
			var supervising sync.WaitGroup
			supervising.Go(func() { s.superviseGateway(r.ctx) })
			r.waitForLog(connected, 1)
			r.fake.CloseConnections(code)
			supervising.Wait()
			same(t, "connections", r.fake.Identifies()+r.fake.Resumes(), 1)
			same(t, "health says why", strings.Contains(s.Health().Problem, says), true)
		})
	}
}

func TestAConnectionThatDropsAtOnceIsFollowedByAPause(t *testing.T) {
	r := newRig(t)
	s := r.surface()
	s.timing.retries = backoff.Every(time.Hour)
	stop := r.listen(s)
	r.waitForLog(connected, 1)
	r.fake.DropConnections()
	r.waitForLog("is being made again", 1)
	r.question() // A round trip, in which a reconnection with no pause would be over.
	stop()
	same(t, "connections", r.fake.Identifies()+r.fake.Resumes(), 1)
}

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
		r.fake.CloseConnections(4009)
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
	r.listen(r.surface())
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
