package faults_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// refusalBound tells a refusal from a hang. It is far above what a refusal takes, even on a busy machine.
const refusalBound = 20 * time.Second

// An outage begins, and returns the function that ends it.
type outage func(*harness.Node) (end func())

func TestWithTheDatabaseDown(t *testing.T) {
	t.Parallel()
	server := storagetest.StartServer(t)
	rideOut(t, harness.On(t, storage.Config{URL: server.NewDatabase(t)}), http.StatusServiceUnavailable, func(*harness.Node) func() {
		must(t, server.Stop())
		return func() { must(t, server.Start()) }
	})
}

func TestWithTheDatabaseFrozen(t *testing.T) {
	t.Parallel()
	relay := storagetest.StartRelay(t, storagetest.Postgres(t))
	rideOut(t, harness.On(t, relay.Database), http.StatusServiceUnavailable, func(*harness.Node) func() {
		thaw := relay.Freeze()
		t.Cleanup(thaw)
		return thaw
	})
}

// stage is a node with something at every step on the way to being allowed.
type stage struct {
	node          *harness.Node
	agent, person *client.Client
	question      string
	// The first action is allowed by a rule, the second is held, and the third has its approval.
	free, held, approved client.ActionRequest
	heldID               string
}

func newStage(t *testing.T, site *harness.Site) *stage {
	shell := func(command string) client.ActionRequest {
		return client.ActionRequest{Action: client.Action{Kind: "shell", Command: command}, IdempotencyKey: command}
	}
	ctx, node := harness.Context(t), site.Serve()
	s := &stage{node: node, person: node.Client(site.Person("ada")), free: shell("git status"), held: shell("deploy staging"), approved: shell("deploy production")}
	s.agent = node.Client(site.Key("hermes", "--owner", "ada"))
	s.question = testkit.Must(s.agent.Ask(ctx, client.ReviewRequest{Question: "Ship it?"}))(t).ID
	s.heldID = testkit.Must(s.agent.Act(ctx, s.held, 0))(t).ReviewID
	testkit.Must(s.person.Answer(ctx, testkit.Must(s.agent.Act(ctx, s.approved, 0))(t).ReviewID, client.Answer{Choice: "approve"}))(t)
	if v := testkit.Must(s.agent.Act(ctx, s.free, 0))(t); !v.Allowed() {
		t.Fatalf("before the outage, the free action got %+v", v)
	}
	return s
}

func errOf[T any](_ *T, err error) error { return err }

// rideOut checks that an outage refuses every change, decides nothing, and needs no restart afterwards.
// Readiness is the status of /readyz meanwhile, which says whether reads go on.
func rideOut(t *testing.T, site *harness.Site, readiness int, begin outage) {
	s, ctx := newStage(t, site), harness.Context(t)
	patient := inBackground(func() (*client.Review, error) { return s.agent.Wait(ctx, s.question, nil) })
	patientAction := inBackground(func() (*client.Verdict, error) { return s.agent.Authorize(ctx, s.held, nil) })
	awaitWaits(t, s.node, 2)
	hasty := inBackground(func() (*client.Review, error) { return s.agent.Get(ctx, s.question, 2*time.Second) })

	end := begin(s.node)
	s.wantAllRefused(t)
	if err := errOf(s.agent.Get(ctx, s.question, 0)); (err == nil) != (readiness == http.StatusOK) {
		t.Errorf("a read gives %v", err)
	}
	if status, _ := fetch(t, s.node, "/readyz"); status != readiness {
		t.Errorf("/readyz gives %d", status)
	}
	if status, _ := fetch(t, s.node, "/healthz"); status != http.StatusOK {
		t.Errorf("/healthz gives %d, which would have a sound node restarted", status)
	}
	if got := <-hasty; client.CodeOf(got.err) != client.CodeUnavailable && (got.err != nil || !got.value.Open()) {
		t.Errorf("a wait that ran out got %+v, %v", got.value, got.err)
	}
	if len(patient)+len(patientAction) > 0 {
		t.Fatal("a wait ended, though nobody answered")
	}

	end()
	harness.Eventually(t, "the node to recover", func() bool { return errOf(s.agent.Act(ctx, s.free, 0)) == nil })
	if v := testkit.Must(s.agent.Act(ctx, s.approved, 0))(t); !v.Allowed() || v.Permit == "" {
		t.Errorf("the outage burnt the permit: %+v", v)
	}
	testkit.Must(s.person.Answer(ctx, s.question, client.Answer{Choice: "no"}))(t)
	testkit.Must(s.person.Answer(ctx, s.heldID, client.Answer{Choice: "deny"}))(t)
	if got := <-patient; got.err != nil || got.value.AnswerChoice != "no" {
		t.Errorf("the waiting question got %+v, %v", got.value, got.err)
	}
	if got := <-patientAction; got.err != nil || got.value.Decision != client.DecisionDeny {
		t.Errorf("the waiting action got %+v, %v", got.value, got.err)
	}
	if status, _ := fetch(t, s.node, "/readyz"); status != http.StatusOK {
		t.Errorf("afterwards, /readyz gives %d", status)
	}
}

// wantAllRefused sends more requests at once than the node has connections to its database.
func (s *stage) wantAllRefused(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), refusalBound)
	defer cancel()
	requests := []func() error{
		func() error { return errOf(s.agent.Act(ctx, s.free, 0)) },
		func() error { return errOf(s.agent.Act(ctx, s.approved, time.Minute)) },
		func() error { return errOf(s.agent.Ask(ctx, client.ReviewRequest{Question: "And now?"})) },
		func() error { return errOf(s.agent.Notify(ctx, client.NotificationRequest{Title: "Done"})) },
		func() error { return errOf(s.person.Answer(ctx, s.question, client.Answer{Choice: "yes"})) },
		func() error { return errOf(s.person.Answer(ctx, s.heldID, client.Answer{Choice: "approve"})) },
	}
	began := time.Now()
	for i, r := range atOnce(8*len(requests), func(i int) (*struct{}, error) { return nil, requests[i%len(requests)]() }) {
		if problem, ok := errors.AsType[*client.Problem](r.err); !ok || problem.Status != http.StatusServiceUnavailable || problem.RetryAfter == 0 {
			t.Fatalf("request %d got %#v, not a 503 with Retry-After", i%len(requests), r.err)
		}
	}
	t.Logf("the slowest refusal took %s", time.Since(began).Round(time.Millisecond))
}

func fetch(t *testing.T, node *harness.Node, path string) (status int, body string) {
	t.Helper()
	response := testkit.Must((&http.Client{Timeout: refusalBound}).Get(node.URL + path))(t)
	defer func() { _ = response.Body.Close() }()
	return response.StatusCode, string(testkit.Must(io.ReadAll(response.Body))(t))
}
