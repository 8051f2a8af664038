package stories

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/adapters/mcp"
	"github.com/countersign-bot/countersign/adapters/web"
	"github.com/countersign-bot/countersign/adapters/webhook"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/attachment"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/platform"
	"github.com/countersign-bot/countersign/storage"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// secret is in every text of private work, and in no other.
const secret = "zanzibar"

const officePolicy = `default: ask
teams:
  hr: {%[1]s: "%[2]s"}
  legal: {%[1]s: "%[3]s"}
agents:
  hermes: {%[1]s: "%[3]s"}
rules:
  - {name: raises, match: {tool: raise}, effect: ask, private: true, approvers: {team: hr, count: 2}, escalate: [{after: 30m, team: legal}]}
  - {name: files, match: {tool: read_file_of}, effect: allow, private: true, limit: {max: 1, per: 24h}}
  - {name: erasing, match: {tool: erase}, effect: deny, private: true}
  - {name: lookups, match: {tool: look_up}, effect: allow}
`

// An office is an installation with public work, and perhaps private work between that. Two offices that
// differ only in the private work must look the same to an outsider.
type office struct {
	*world
	clock *scriptClock
	url   string
	// Ada owns hermes, and Hana is in hr. The admin Abe, and Olga who owns athena, are outsiders.
	hana, abe, olga person
	visitorID       string
	harness, athena testkit.Caller
	// sharedChannel is that of hermes, and of the team legal too.
	sharedChannel, hrChannel string
	policy                   string
	// hidden names the private records. Where there is no private work, it names none that exist.
	hidden struct{ reviews, grants, notifications, deliveries []string }
	// public is a review that everyone can read.
	public string
}

// scriptClock stands still while the script runs, so that two offices store the same times.
type scriptClock struct {
	mu         sync.Mutex
	at, thawed time.Time
}

func (c *scriptClock) now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.thawed.IsZero() {
		return c.at
	}
	return c.at.Add(time.Since(c.thawed))
}

// runDuring lets time pass while fn waits, and then stops the clock one step after it last stood.
func (c *scriptClock) runDuring(step time.Duration, fn func()) {
	c.mu.Lock()
	c.thawed = time.Now()
	c.mu.Unlock()
	fn()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.at, c.thawed = c.at.Add(step), time.Time{}
}

func newOffice(t *testing.T, d driver, database storage.Config) *office {
	server := httptest.NewUnstartedServer(nil)
	o := &office{clock: &scriptClock{at: time.Date(2027, 1, 4, 8, 0, 0, 0, time.UTC)}, url: "http://" + server.Listener.Addr().String()}
	w := &world{T: t, driver: d, attempted: make(chan struct{}, 1)}
	w.kit = testkit.On(t, database, func(c *review.Config) {
		c.Platforms, c.Surfaces = platform.List{d.platform()}, []identity.Via{identity.Via(d.platform().Name)}
		c.PublicURL, c.Now, c.OpenQuestions, c.EscalateAfter = o.url, o.clock.now, true, []time.Duration{90 * time.Minute}
	})
	o.world, w.ada = w, w.register(identity.Person{Name: "Ada"})
	o.hana, o.abe = w.register(identity.Person{Name: "Hana", Teams: []string{"hr"}}), w.register(identity.Person{Name: "Abe", Admin: true})
	o.olga, o.visitorID = w.register(identity.Person{Name: "Olga", Teams: []string{"sales"}}), w.addUser("Vic", true)
	w.kit.Person(identity.Person{Name: "Hugo", Teams: []string{"hr"}})
	// Lena's account does not exist, so her direct messages fail.
	unknown := map[string]string{"slack": "U0NOBODY", "discord": "999000000000000999"}
	w.kit.Person(identity.Person{Name: "Lena", Teams: []string{"legal"}, Accounts: platform.IDs{d.platform().Name: unknown[d.platform().Name]}})
	w.hermes, o.harness, o.athena = w.kit.Agent("hermes", "Ada"), w.kit.Key(identity.KeySpec{Agent: "hermes", Harness: true}), w.kit.Agent("athena", "Olga")
	o.hrChannel, o.sharedChannel = w.addChannel("hr"), w.addChannel("agents")
	o.policy = fmt.Sprintf(officePolicy, d.platform().ChannelKey(), o.hrChannel, o.sharedChannel)
	w.kit.UsePolicy(o.policy)

	mux, api := http.NewServeMux(), webhook.New(webhook.Config{Engine: w.kit.Engine, Feed: w.kit.Feed})
	api.Mount(mux)
	mux.Handle("/mcp", mcp.Handler(api, mcp.Options{Prompt: hook.Prompt}))
	mux.Handle("/", testkit.Must(web.New(web.Options{Engine: w.kit.Engine, Feed: w.kit.Feed}))(t))
	server.Config.Handler = mux
	server.Start()
	t.Cleanup(server.Close)
	w.start(w.kit)
	t.Cleanup(func() { w.stop() })
	return o
}

// nextHour does what is due an hour later.
func (o *office) nextHour() {
	o.Helper()
	o.settle(time.Hour)
	o.kit.OK(o.kit.Sweep(o.Context()))
	o.settle(moment)
}

// moment is the step of the clock between two things that follow each other.
const moment = 10 * time.Second

// settle has chat show all that it can, so that what it shows depends on no race.
func (o *office) settle(step time.Duration) {
	o.Helper()
	o.clock.runDuring(step, func() {
		o.until("all is delivered, or has failed", func() bool {
			backlog := testkit.Must(o.kit.Backlog(o.Context(), identity.Operator()))(o)
			// A warning waits for its card, and so for good behind one that fails.
			return len(backlog) == 0 || backlog[0].Waiting == o.owedToLena()
		})
	})
}

// owedToLena counts the undelivered cards that have failed, and the warnings under them.
func (o *office) owedToLena() (owed int) {
	for _, failing := range o.failing() {
		if failing.Kind != review.DeliverCard || failing.Route.User == "" {
			continue
		}
		for _, d := range o.get(failing.ReviewID).Deliveries {
			if d.Route == failing.Route && !d.Delivered() {
				owed++
			}
		}
	}
	return owed
}

func call(tool, about, sessionID string) review.ActionRequest {
	return review.ActionRequest{
		Action:  action.Action{Kind: action.Tool, Tool: tool, Input: json.RawMessage(fmt.Sprintf(`{"about": %q}`, about))},
		Session: review.SessionInfo{ID: sessionID, Turn: "1", Workspace: "/srv/app"}, CallID: tool + " " + about,
	}
}

func (o *office) report(req review.ActionRequest) {
	o.Helper()
	o.kit.OK(o.kit.ReportCall(o.Context(), o.harness.Actor, review.CallReport{Action: req.Action, Session: req.Session, CallID: req.CallID, Outcome: ledger.CallOK}))
}

func (o *office) publicWorkBefore() {
	ctx, kit, hermes := o.Context(), o.kit, o.hermes.Actor
	testkit.Must(kit.ReportSession(ctx, hermes, review.SessionInfo{ID: "shared", Turn: "1", Workspace: "/srv/app", Intent: "Tidy the wiki."}))(o)
	testkit.Must(kit.PutArtifact(ctx, hermes, "note", "handbook", review.ArtifactContent{Title: "Handbook"}))(o)
	o.public = kit.Hold(hermes, call("publish", "menu", "shared"))
	o.ask(review.Request{Question: "Order lunch?"})
	granted := kit.Hold(hermes, call("print", "menu", "shared"))
	o.nextHour()
	kit.Vote(o.ada.Actor, granted, review.Ballot{Choice: review.ChoiceApprove, Grant: review.GrantThread, Wide: true})
	kit.Expect(hermes, call("look_up", "menu", "shared"), review.Allow, "")
	o.nextHour()
}

// privateWork takes every way in which something becomes private. The session "shared" has public work too, and "quiet" has none.
func (o *office) privateWork() {
	ctx, kit, hermes := o.Context(), o.kit, o.hermes.Actor
	in := func(id string) review.SessionInfo {
		return review.SessionInfo{ID: id, Turn: secret, Intent: "See to " + secret}
	}
	ask := func(q review.Request) string {
		o.hidden.reviews = append(o.hidden.reviews, o.ask(q).ID)
		return o.hidden.reviews[len(o.hidden.reviews)-1]
	}
	hold := func(req review.ActionRequest) string {
		o.hidden.reviews = append(o.hidden.reviews, kit.Hold(o.harness.Actor, req))
		return o.hidden.reviews[len(o.hidden.reviews)-1]
	}
	flagged := func(req review.ActionRequest) review.ActionRequest {
		req.Private = true
		return req
	}
	files := []attachment.File{{Name: secret + ".txt", MediaType: "text/plain", Data: []byte(secret)}}

	raise := call("raise", secret, "shared")
	raise.Editable, raise.Attachments = []string{"about"}, files
	kit.Approve(hold(raise), o.hana.Actor)
	kit.Hold(hermes, call("raise", secret, "quiet"))
	ask(review.Request{Question: "Dismiss " + secret + "?", Team: "hr", Private: true, LinkedType: "note", LinkedID: "handbook", Session: in("shared")})
	refused := ask(review.Request{Question: "Move " + secret + "?", Private: true, Session: in("quiet")})
	kit.Vote(o.ada.Actor, refused, review.Ballot{Choice: "no", Comment: "Not " + secret})
	testkit.Must(kit.PutArtifact(ctx, hermes, "note", "case", review.ArtifactContent{Title: secret, Body: secret, Private: true}))(o)
	ask(review.Request{Kind: review.KindClarification, Question: "Who saw " + secret + "?", Team: "legal", LinkedType: "note", LinkedID: "case"})
	plan := review.Request{Kind: review.KindPlan, Plan: &review.Plan{Steps: []string{secret}}, Private: true, Session: in("shared")}
	kit.Vote(o.ada.Actor, ask(plan), review.Ballot{Choice: review.ChoiceFeedback, Comment: "More on " + secret})
	plan.Private = false
	kit.Approve(ask(plan), o.ada.Actor)

	// The public grant to print covers no private call.
	kit.Vote(o.ada.Actor, hold(flagged(call("print", secret, "shared"))), review.Ballot{Choice: review.ChoiceApprove, Grant: review.GrantAlways, Wide: true})
	kit.Expect(hermes, call("print", secret, "shared"), review.Allow, "Approved")
	kit.Expect(hermes, flagged(call("print", secret+" again", "shared")), review.Allow, "grant")
	kit.Vote(o.ada.Actor, hold(flagged(call("fax", secret, "shared"))), review.Ballot{Choice: review.ChoiceApprove, Grant: review.GrantThread, Wide: true})

	kit.Expect(o.harness.Actor, call("read_file_of", secret, "quiet"), review.Allow, "")
	o.report(call("read_file_of", secret, "quiet"))
	hold(call("read_file_of", secret+" past the budget", "shared"))
	o.report(call("read_file_of", secret+" past the budget", "shared"))
	kit.Expect(o.harness.Actor, call("erase", secret, "shared"), review.Deny, "")
	o.report(call("erase", secret, "shared"))
	o.report(call("erase", secret+" unasked", "quiet"))

	testkit.Must(kit.SendMessage(ctx, o.hana.Actor, "hermes", "shared", "Wait with "+secret))(o)
	testkit.Must(kit.Notify(ctx, hermes, review.Notice{Title: "Saw to " + secret, Session: "shared", Digest: true}))(o)
	testkit.Must(kit.Notify(ctx, hermes, review.Notice{Title: "Still at " + secret, Session: "quiet"}))(o)
}

func (o *office) publicWorkAfter() {
	kit, hermes := o.kit, o.hermes.Actor
	o.nextHour()
	// The private grant to fax covers no public call.
	kit.Hold(hermes, call("fax", "menu", "shared"))
	kit.Expect(hermes, call("print", "poster", "shared"), review.Allow, "grant")
	for range 3 {
		o.nextHour()
	}
}

// findHidden names the private records that the script did not return.
func (o *office) findHidden() {
	ctx, operator := o.Context(), identity.Operator()
	for _, g := range testkit.Must(o.kit.Grants(ctx, operator, "", ""))(o) {
		if g.Private != nil {
			o.hidden.grants = append(o.hidden.grants, g.ID)
		}
	}
	for _, n := range testkit.Must(o.kit.Notifications(ctx, operator, "", review.Paging{}))(o).Items {
		if n.Private != nil {
			o.hidden.notifications = append(o.hidden.notifications, n.ID)
		}
	}
	for _, d := range o.failing() {
		o.hidden.deliveries = append(o.hidden.deliveries, d.ID)
	}
	if len(o.hidden.grants) == 0 || len(o.hidden.notifications) == 0 || len(o.hidden.deliveries) == 0 {
		o.Fatalf("the private work lacks a sort of record: %+v", o.hidden)
	}
}
