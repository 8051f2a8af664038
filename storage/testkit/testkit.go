// Package testkit builds a real engine on a throwaway database, with a clock that tests move.
package testkit

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/discord"
	"github.com/countersign-bot/countersign/adapters/slack"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/feed"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/pairing"
	"github.com/countersign-bot/countersign/review/platform"
	"github.com/countersign-bot/countersign/review/unsent"
	"github.com/countersign-bot/countersign/review/upkeep"
	"github.com/countersign-bot/countersign/storage"
	"github.com/countersign-bot/countersign/storage/storagetest"
)

// Secret is every kit's secret.
const Secret = "a-secret-for-tests-and-for-nothing-else"

// Platforms are the chat platforms that every kit knows.
func Platforms() platform.List {
	return platform.List{slack.Adapter().Platform, discord.Adapter().Platform}
}

// Clock runs with real time (or a synctest bubble's), plus whatever was skipped.
type Clock struct{ skipped atomic.Int64 }

// Now is the clock's time.
func (c *Clock) Now() time.Time { return time.Now().Add(time.Duration(c.skipped.Load())) }

// Advance skips ahead.
func (c *Clock) Advance(d time.Duration) { c.skipped.Add(int64(d)) }

// Kit is a running engine with the rooms around it. Its helpers fail the test on any error.
type Kit struct {
	*review.Engine
	*identity.Directory
	*feed.Feed
	*upkeep.Keeper
	Unsent   *unsent.Forms
	Pairings *pairing.Desk
	Clock    *Clock
	// Database is where its records are.
	Database storage.Config

	t      testing.TB
	config review.Config
}

// New starts an engine on SQLite, with the starter policy and no people. It works inside a synctest bubble too.
func New(t testing.TB, options ...func(*review.Config)) *Kit {
	t.Helper()
	return On(t, storagetest.SQLite(t), options...)
}

// Each runs a test once on each kind of database.
func Each(t *testing.T, test func(*testing.T, *Kit), options ...func(*review.Config)) {
	t.Helper()
	storagetest.Each(t, func(t *testing.T, database storage.Config) { test(t, On(t, database, options...)) })
}

// On is New for a given database.
func On(t testing.TB, database storage.Config, options ...func(*review.Config)) *Kit {
	t.Helper()
	clock := &Clock{}
	config := review.Config{
		Secret: Secret, PublicURL: "https://countersign.example", DataDir: "/var/lib/countersign",
		EscalateAfter: []time.Duration{24 * time.Hour, 72 * time.Hour}, Now: clock.Now, Platforms: Platforms(),
	}
	for _, option := range options {
		option(&config)
	}
	return (&Kit{Clock: clock, Database: database, t: t, config: config}).Node()
}

// Node starts another engine on the same database and clock: a second node, or the first after a restart.
func (k *Kit) Node() *Kit {
	k.t.Helper()
	node := *k
	db := storagetest.Open(k.t, k.Database)
	node.Engine = Must(review.Open(k.t.Context(), db, k.config))(k.t)
	node.Directory = node.Identity()
	node.Feed = feed.New(db.Feed(), node.Engine, k.config.WithDefaults().Logger)
	node.Keeper = Must(upkeep.Open(k.t.Context(), db.Upkeep(), k.config))(k.t)
	node.Pairings = pairing.New(db.Pairings(), node.Engine)
	node.Unsent = unsent.New(db.Unsent(), node.Now)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { node.Run(ctx) })
	k.t.Cleanup(func() {
		cancel()
		running.Wait()
	})
	return &node
}

// Must unwraps a result, as in Must(kit.Get(ctx, actor, id))(t).
func Must[T any](result T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
}

// Caller is an agent or a person, as an actor and as the bearer credential behind it.
type Caller struct {
	identity.Actor
	Bearer string
}

// Person registers someone, with a token. Only Name is needed; ID and the times are ignored.
func (k *Kit) Person(p identity.Person) Caller {
	k.t.Helper()
	Must(k.AddPerson(k.t.Context(), identity.Operator(), p.Name, identity.PersonEdit{
		Admin: &p.Admin, Teams: &p.Teams, Accounts: p.Accounts, Email: &p.Email, DirectMessages: &p.DirectMessages,
	}))(k.t)
	return k.caller(Must(k.IssueToken(k.t.Context(), identity.Operator(), p.Name))(k.t))
}

// Agent makes an agent's plain key. owner may be empty.
func (k *Kit) Agent(name, owner string) Caller {
	k.t.Helper()
	return k.Key(identity.KeySpec{Agent: name, Ownership: identity.Ownership{Owner: owner}})
}

// Key makes any key.
func (k *Kit) Key(spec identity.KeySpec) Caller {
	k.t.Helper()
	return k.caller(Must(k.CreateKey(k.t.Context(), identity.Operator(), spec))(k.t).Secret)
}

func (k *Kit) caller(bearer string) Caller {
	k.t.Helper()
	return Caller{Actor: Must(k.Authenticate(k.t.Context(), bearer))(k.t), Bearer: bearer}
}

// UsePolicy puts a policy in force.
func (k *Kit) UsePolicy(source string) {
	k.t.Helper()
	Must(k.ApplyPolicy(k.t.Context(), identity.Operator(), []byte(source)))(k.t)
}
