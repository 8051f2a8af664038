package review_test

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
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func underOtherSecret(c *review.Config) { c.Secret = otherSecret }

func TestNothingSlipsPastARotation(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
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
					if _, err := node.Submit(t.Context(), agent, shell(fmt.Sprint("make ", n))); err != nil {
						if !errors.Is(err, review.ErrOtherSecret) {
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
		rotated := must(r.RotateSecret(t.Context(), operator, otherSecret, false))
		agents.Wait()
		equal(t, "superseded actions", rotated.Superseded, int(held.Load()))
		finds(t, testkit.On(t, r.Database, underOtherSecret).Keeper, "")
	})
}

func TestARehashedChainIsFoundAfterARotation(t *testing.T) {
	both(t, func(t *testing.T, r *rig) {
		must(r.RotateSecret(t.Context(), operator, otherSecret, false))
		kit := testkit.On(t, r.Database, underOtherSecret)
		var statements, hash string
		r.ok(kit.Export(t.Context(), operator, time.Time{}, time.Time{}, func(e review.Entry, _ string) error {
			body := strings.ReplaceAll(e.Body, "finance", "finanze")
			hash = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s\n%d\n%s", hash, e.Event.Seq, body)))
			statements += fmt.Sprintf("UPDATE events SET body = '%s', hash = '%s' WHERE seq = %d;", strings.ReplaceAll(body, "'", "''"), hash, e.Event.Seq)
			return nil
		}))
		tamper(t, r.Database, statements)
		finds(t, kit.Keeper, "rewritten since the secret was rotated")
	})
}

func TestMaintenanceWorksBehindPgBouncer(t *testing.T) {
	t.Parallel()
	database := storagetest.BehindPgBouncer(t, storagetest.Postgres(t))
	database.PollOnly = true
	if err := restore(t, database, testkit.Secret, backupOf(t, newRig(t).Keeper)); err != nil {
		t.Fatal(err)
	}
	must(testkit.On(t, database).RotateSecret(t.Context(), operator, otherSecret, false))
	rotated := testkit.On(t, database, underOtherSecret)
	finds(t, rotated.Keeper, "")
	must(0, restore(t, storagetest.SQLite(t), otherSecret, backupOf(t, rotated.Keeper)))
}
