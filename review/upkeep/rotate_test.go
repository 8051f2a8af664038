package upkeep_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/review/upkeep"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func underOtherSecret(c *review.Config) { c.Secret = otherSecret }

func TestRotatingTheSecret(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, old testkit.Cast) {
		ctx, note := t.Context(), review.ArtifactContent{Title: "Notes"}
		old.UsePolicy(askAlways)
		question := review.Request{Question: "Ship it?", IdempotencyKey: "k"}
		waiting, held := old.Asked(old.Hermes, question), old.Hold(old.Hermes, testkit.Shell("make held"))
		old.Vote(old.Ana, old.Hold(old.Hermes, testkit.Shell("make approved")), review.Ballot{Choice: "approve", Grant: "1h"})
		old.OK(old.Try(old.Ana, old.Hold(old.Hermes, testkit.Shell("make denied")), "deny"))
		testkit.Got(old.PutArtifact(ctx, old.Hermes, "note", "n", note))
		bearer, saved := old.Agent("athena", "").Bearer, testkit.Got(old.Checkpoint(ctx, operator))

		testkit.Refused(t, testkit.ErrOf(old.RotateSecret(ctx, operator, testkit.Secret, false)), refuse.CodeInvalidRequest, "before")
		testkit.Equal(t, "the outcome", testkit.Got(old.RotateSecret(ctx, operator, otherSecret, false)), upkeep.Rotated{Lapsed: review.Lapsed{Superseded: 1, Approvals: 1, Grants: 1}})
		testkit.Equal(t, "the old node's write", old.Try(old.Ana, waiting.ID, "no"), ledger.ErrOtherSecret)
		<-old.Outdated()

		r := on(old, testkit.On(t, old.Database, func(c *review.Config) { c.Secret = otherSecret }))
		r.OK(testkit.ErrOf(r.Authenticate(ctx, bearer)))
		testkit.Equal(t, "the repeated question", r.Asked(r.Hermes, question).ID, waiting.ID)
		r.OK(r.Try(r.Ana, waiting.ID, "yes"))
		testkit.Equal(t, "the held action", testkit.Got(r.Get(t.Context(), r.Ana, held)).Status, review.StatusSuperseded)
		r.Hold(r.Hermes, testkit.Shell("make approved"))
		r.Expect(r.Hermes, testkit.Shell("make denied"), review.Deny, "denied by ana")
		testkit.Equal(t, "the note's version", testkit.Got(r.PutArtifact(ctx, r.Hermes, "note", "n", note)).Version, 1)
		testkit.Finds(t, r.Keeper, "", saved)

		testkit.Tamper(t, r.Database, `INSERT INTO event_queue (mac, body) VALUES ('', '{}')`)
		testkit.Refused(t, testkit.ErrOf(r.RotateSecret(ctx, operator, otherSecret+"3", false)), refuse.CodeInvalidRequest, "--despite-findings")
		r.OK(testkit.ErrOf(r.RotateSecret(ctx, operator, otherSecret+"3", true)))
		third := on(r, testkit.On(t, old.Database, func(c *review.Config) { c.Secret = otherSecret + "3" }))
		testkit.Equal(t, "the question, two secrets on", third.Asked(third.Hermes, question).ID, waiting.ID)
	})
}

func TestNothingSlipsPastARotation(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, r testkit.Cast) {
		r.UsePolicy(askAlways)
		var agents, busy sync.WaitGroup
		var held atomic.Int64
		for i := range 4 {
			node, agent := r.Node(), r.Agent(fmt.Sprint("agent", i), "").Actor
			busy.Add(1)
			agents.Go(func() {
				started := sync.OnceFunc(busy.Done)
				defer started()
				for n := 0; ; n++ {
					if _, err := node.Submit(t.Context(), agent, testkit.Shell(fmt.Sprint("make ", n))); err != nil {
						if !errors.Is(err, ledger.ErrOtherSecret) {
							t.Error(err)
						}
						return
					}
					held.Add(1)
					started()
				}
			})
		}
		busy.Wait()
		rotated := testkit.Got(r.RotateSecret(t.Context(), operator, otherSecret, false))
		agents.Wait()
		testkit.Equal(t, "superseded actions", rotated.Superseded, int(held.Load()))
		testkit.Finds(t, testkit.On(t, r.Database, underOtherSecret).Keeper, "")
	})
}

func TestARehashedChainIsFoundAfterARotation(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, r testkit.Cast) {
		testkit.Got(r.RotateSecret(t.Context(), operator, otherSecret, false))
		kit := testkit.On(t, r.Database, underOtherSecret)
		var statements, hash string
		r.OK(kit.Export(t.Context(), operator, time.Time{}, time.Time{}, func(e ledger.Entry, _ string) error {
			body := strings.ReplaceAll(e.Body, "finance", "finanze")
			hash = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s\n%d\n%s", hash, e.Event.Seq, body)))
			statements += fmt.Sprintf("UPDATE events SET body = '%s', hash = '%s' WHERE seq = %d;", strings.ReplaceAll(body, "'", "''"), hash, e.Event.Seq)
			return nil
		}))
		testkit.Tamper(t, r.Database, statements)
		testkit.Finds(t, kit.Keeper, "rewritten since the secret was rotated")
	})
}

func TestARotationEndsActionsWhoseFurtherTeamIsDue(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, old testkit.Cast) {
		old.UsePolicy("rules: [{name: all, match: {kind: shell}, effect: ask, approvers: {team: finance}, escalate: {after: 15m, team: sre}}]\n")
		held := old.Hold(old.Hermes, testkit.Shell("make held"))
		old.Clock.Advance(time.Hour)
		testkit.Equal(t, "superseded", testkit.Must(old.RotateSecret(t.Context(), operator, otherSecret, false))(t).Superseded, 1)

		r := on(old, testkit.On(t, old.Database, underOtherSecret))
		ended := testkit.Got(r.Get(t.Context(), r.Ana, held))
		testkit.Equal(t, "its status, and the teams that were asked", fmt.Sprint(ended.Status, ended.Teams()), "superseded[finance]")
		testkit.Finds(t, r.Keeper, "")
	})
}
