package delivery_test

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/bot/bottest"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/form"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/platform"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestPeopleWhoAreAskedLaterAreMentionedInANewMessage(t *testing.T) {
	const forSRE = "default: ask\nrules:\n  - {name: prod, match: {command: 'deploy prod'}, effect: ask, approvers: {team: sre}}\n"
	byEdit := func(r *bottest.Rig, id string) {
		r.Kit.Vote(r.Ada.Actor, id, review.Ballot{Choice: "approve", Edits: form.Values{"command": json.RawMessage(`"deploy prod"`)}})
	}
	for name, c := range map[string]struct {
		teams    string
		reassign func(r *bottest.Rig, id string)
		heads    int
	}{
		"by an edit":                     {"", byEdit, 1},
		"by an edit, in another channel": {"teams:\n  sre: {chat_channel: SRE}\n", byEdit, 2},
		"by a new policy": {"", func(r *bottest.Rig, _ string) {
			r.Kit.UsePolicy("default: ask\nrules:\n  - {name: all, match: {agent: hermes}, effect: ask, approvers: {team: sre}}\n")
		}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			bottest.InBubble(t, func(r *bottest.Rig) {
				r.Kit.Person(identity.Person{Name: "Ben", Teams: []string{"sre"}, Accounts: platform.IDs{bottest.Name: "BEN"}})
				r.Kit.UsePolicy(forSRE + c.teams)
				r.Run(r.Bot, nil)
				held := testkit.Must(r.Kit.Submit(r.Context(), r.Hermes.Actor, review.ActionRequest{
					Action: action.Action{Kind: action.Shell, Command: "deploy staging"}, Editable: []string{"command"}, Session: review.SessionInfo{ID: "s1"},
				}))(r)
				bottest.Elapse(time.Minute)
				c.reassign(r, held.ReviewID)
				bottest.Elapse(2 * time.Minute)
				calls := slices.DeleteFunc(posts(r.Chat.Seen()), func(c bottest.Call) bool { return !slices.Contains(c.Card.Mentions, card.Mention{ID: "BEN"}) })
				if len(calls) != 1 {
					r.Errorf("%d new messages mention Ben", len(calls))
				}

				ben := bottest.ChatUser("BEN")
				r.Bot.Click(r.Context(), ben, bottest.Controls(&last(titled(r.Chat.Seen(), "wants to")).Card)["Deny"])
				bottest.Elapse(time.Minute)
				if done := titled(heads(r.Chat.Seen()), "nothing waits"); len(done) != c.heads {
					r.Errorf("%d of %d heads say that nothing waits", len(done), c.heads)
				}
			})
		})
	}
}
