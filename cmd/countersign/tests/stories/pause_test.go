package stories

import (
	"strings"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func pauseStories() []story {
	return []story{
		{name: "a pause is told and shown until it is lifted", tell: pauseIsToldAndShown},
		{name: "a mistyped pause stops nothing and says so", tell: mistypedPauseStopsNothing},
	}
}

// pauseCommand pauses or resumes as people would on the platform: with a line, or with Discord's fields.
func (w *world) pauseCommand(userID, verb, agent, reason string) message {
	w.Helper()
	if w.platform().Name == "discord" {
		if agent != "" {
			agent = "agent:" + agent
		}
		if reason != "" {
			reason = "reason:" + reason
		}
	}
	return w.private(w.command(userID, strings.TrimSpace(verb+" "+agent+" "+reason)))
}

func pauseIsToldAndShown(w *world) {
	const reason = "It *refunds* Twice, @everyone"
	w.kit.UsePolicy(askAlways)
	w.try(shell("deploy"), review.Pending)
	question := w.ask(review.Request{Question: "Ship it?"})
	w.channel()
	boss := w.register(identity.Person{Name: "Boss", Admin: true})
	w.says(w.pauseCommand(boss.id, "pause", "Hermes", reason).text, "Paused hermes", reason)
	w.says(w.try(shell("ls"), review.Deny).Reason, reason)
	notice := w.cardWith("Nothing is allowed until someone resumes")
	w.says(notice.text, "Boss paused hermes", reason)
	w.pinged(notice, w.ada.id)
	w.says(w.cardWith("Ship it?").text, "The agent is paused")
	w.says(w.cardWith("wants to run").text, "approving runs nothing now", reason)
	w.says(w.private(w.command(w.ada.id, "")).text, "Boss paused hermes")
	w.says(w.pauseCommand(w.register(identity.Person{Name: "Ben"}).id, "resume", "hermes", "").text, "Only its owner or an admin")

	w.press(w.ada.id, w.cardWith("wants to run"), "Approve")
	w.answerAsAda(question, "yes")
	w.says(w.cardWith("Approved by Ada").text, "this has not run")
	w.says(w.cardWith("Ship it?").text, "gets this answer once it is resumed")
	w.says(w.pauseCommand(boss.id, "resume", "hermes", "").text, "Resumed hermes")
	w.cardWith("Boss resumed hermes")
	w.saysNot(w.cardWith("Approved by Ada").text+w.cardWith("Ship it?").text, "paused")
	w.try(shell("deploy"), review.Allow)
}

func mistypedPauseStopsNothing(w *world) {
	boss := w.register(identity.Person{Name: "Boss", Admin: true})
	w.says(w.pauseCommand(boss.id, "pause", "runaway", "refunds").text, `No agent is named "runaway"`, "nothing was changed", "hermes", "pause all REASON", "refunds")
	w.says(w.pauseCommand(w.register(identity.Person{Name: "Ben"}).id, "pause", "", "").text, "Only an admin")
	testkit.Equal(w, "pauses", len(testkit.Must(w.kit.Pauses(w.Context(), boss.Actor))(w)), 0)
	w.kit.Agent("all", "")
	w.says(w.pauseCommand(boss.id, "pause", "all", "runaway refunds").text, "Paused all agents", "runaway refunds")
	w.says(w.card().text, "Boss paused all agents")
	w.says(w.pauseCommand(boss.id, "resume", "", "").text, "Resumed all agents")
}

func (s *scene) pausing() {
	s.try(shell("./refund --order A-1041"), review.Pending)
	s.channel()
	reply := s.pauseCommand(s.ada.id, "pause", "hermes", "It refunds every order twice")
	s.snap("# agents", append(s.channel(), reply, s.private(s.command(s.ada.id, "")))...)
}
