package webhook_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestAClientGoesThroughItsQueue(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	s.UsePolicy("default: ask")
	agent, ada, session := s.as(s.hermes), s.as(s.ada), client.SessionInfo{ID: "s1", Turn: "1"}
	testkit.Must(agent.Ask(ctx, client.ReviewRequest{Question: "Not an action?"}))(t)
	for _, cents := range []string{"100", "200"} {
		refund := client.Action{Kind: client.ActionTool, Tool: "refund", Input: json.RawMessage(`{"cents":` + cents + `}`)}
		testkit.Must(agent.Leave(ctx, testkit.Must(agent.Act(ctx, client.ActionRequest{Action: refund, Session: session}, 0))(t).ReviewID, session))(t)
	}
	next := func(after string) (id, said string) {
		step := testkit.Must(ada.Next(ctx, after, client.QueueFilter{Kind: client.KindAction}))(t)
		if r := step.Review; r != nil {
			return r.ID, fmt.Sprintf("%d/%d %s %q %d", step.Position, step.Waiting, r.Gist, r.Marks, r.Together)
		}
		return "", fmt.Sprint("the end, with ", step.Waiting)
	}
	first, said := next("")
	equal(t, "the first", said, `1/2 refund · cents 200 ["No longer waits" "One of 2 to approve together"] 1`)
	testkit.Must(ada.Answer(ctx, first, client.Answer{Choice: "deny"}))(t)
	second, said := next(first)
	equal(t, "the second", said, `1/1 refund · cents 100 ["No longer waits"] 0`)
	_, said = next(second)
	equal(t, "after a skip", said, "the end, with 1")
	s.send(s.ada, "GET queue/next?after=rev_none", "").refused(http.StatusNotFound, "NOT_FOUND")
}

func TestAPersonMarksNotificationsRead(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	var ids []string
	for range 3 {
		ids = append(ids, testkit.Must(s.as(s.hermes).Notify(ctx, client.NotificationRequest{Title: "Done"}))(t).ID)
	}
	for _, step := range []struct {
		older  bool
		unread string
	}{{false, "true false true"}, {true, "true false false"}} {
		testkit.Must(s.as(s.ada).MarkRead(ctx, ids[1], step.older))(t)
		listed := testkit.Must(s.as(s.ada).Notifications(ctx, client.Paging{}))(t).Items
		equal(t, "unread", fmt.Sprint(listed[0].Unread, listed[1].Unread, listed[2].Unread), step.unread)
	}
}
