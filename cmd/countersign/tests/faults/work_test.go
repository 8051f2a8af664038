package faults_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

const (
	// poll is how long one request waits.
	poll = 700 * time.Millisecond
	// chatPatience is how long a person looks for a card, or for the reply to a click.
	chatPatience   = 2 * time.Second
	jobsPerSession = 4
)

// dice are one goroutine's share of the seed.
type dice struct{ *rand.Rand }

func (d dice) split() dice { return dice{rand.New(rand.NewPCG(d.Uint64(), d.Uint64()))} }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) upTo(most time.Duration) time.Duration { return time.Duration(d.Int64N(int64(most))) }

func pick[T any](d dice, among []T) T { return among[d.IntN(len(among))] }

// agent has a team, and so a channel, of its own.
type agent struct {
	name, key   string
	hasSessions bool
}

// A job is one question or action, from its first request until everyone involved knows how it ended.
type job struct {
	*run
	agent agent
	name  string
	id    string
	// session is empty for every other agent.
	session client.SessionInfo
	// withdrawing says that the agent may take it back, perhaps before it has a card.
	withdrawing bool
}

// work does one job after another until stop ends. It keeps at most two jobs ahead of its cards, as chat sets the pace.
func (r *run) work(ctx, stop context.Context, a agent, d dice) {
	var previous string
	for n := 0; stop.Err() == nil; n++ {
		j, own := &job{run: r, agent: a, name: fmt.Sprintf("%s-job%d", a.name, n)}, d.split()
		if a.hasSessions {
			j.session.ID = fmt.Sprintf("%s-session%d", a.name, n/jobsPerSession)
		}
		if d.oneIn(2) {
			j.question(ctx, own)
		} else {
			j.action(ctx, own)
		}
		for _, platform := range platforms {
			if previous != "" {
				// A summary may stand for it, and then it never comes.
				looking, stopLooking := context.WithTimeout(stop, 10*chatPatience)
				r.chat.awaitCard(looking, place{platform, previous})
				stopLooking()
			}
		}
		if previous = j.id; j.withdrawing {
			previous = ""
		}
	}
}

// anyNode stands for a load balancer that knows nothing of which nodes are up.
func (r *run) anyNode(d dice, bearer string) *client.Client {
	c := pick(d, r.nodes).Client(bearer)
	c.HTTP.Transport = r.transport
	return c
}

// inDoubt reports whether a request failed in a way that a fault explains.
func (r *run) inDoubt(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return true
	}
	if _, broken := errors.AsType[*client.ConnectionError](err); broken || client.CodeOf(err) == client.CodeUnavailable {
		r.count(cutOff)
		return true
	}
	return false
}

// insist repeats a request, on any node, until it gets a reply. It is nil after a breach.
func insist[T any](ctx context.Context, j *job, d dice, request func(*client.Client) (*T, error)) *T {
	for {
		c := j.anyNode(d, j.agent.key)
		c.OnRetry = func(err error) { j.inDoubt(err) }
		reply, err := request(c)
		if err == nil {
			return reply
		}
		if !j.inDoubt(err) || !pause(ctx, d.upTo(100*time.Millisecond)) {
			j.breach(promiseReplies, "%s: %v", j.name, err)
			return nil
		}
	}
}

func (j *job) question(ctx context.Context, d dice) {
	request := client.ReviewRequest{Question: j.name, Choices: []string{"left", "right"}, Team: j.agent.name, Session: j.session, IdempotencyKey: j.name}
	ask := func(c *client.Client) (*client.Review, error) { return c.Ask(ctx, request) }
	var twin sync.WaitGroup
	defer twin.Wait()
	if own := d.split(); d.oneIn(3) {
		twin.Go(func() { j.note(insist(ctx, j, own, ask)) })
	}
	asked := insist(ctx, j, d, ask)
	if j.note(asked); asked == nil {
		return
	}
	j.id, j.withdrawing = asked.ID, d.oneIn(6)
	j.beforePeople(ctx, d, func(d dice) string { return pick(d, request.Choices) }, func(d dice) {
		if j.withdrawing {
			j.withdraw(ctx, d)
		}
		for open := true; open; {
			began := j.now()
			r := insist(ctx, j, d, func(c *client.Client) (*client.Review, error) { return c.Get(ctx, j.id, poll) })
			if r == nil {
				return
			}
			j.add(j.id, step{verb: verbRead, saw: viewOf(r)}, began)
			open = r.Open()
		}
	})
}

// note puts an acknowledged review in the history, so that the checks look for it.
func (j *job) note(r *client.Review) {
	if r != nil {
		j.add(r.ID, step{verb: verbRead, saw: viewOf(r)}, 0)
	}
}

func (j *job) withdraw(ctx context.Context, d dice) {
	pause(ctx, d.upTo(time.Second))
	began, outcome := j.now(), done
	_, err := j.anyNode(d, j.agent.key).Withdraw(ctx, j.id)
	if err != nil {
		outcome = j.refusal(err)
	}
	j.add(j.id, step{verb: verbWithdraw, result: outcome}, began)
}

func (j *job) shell() client.Action {
	return client.Action{Kind: "shell", Command: "deploy " + j.agent.name + " " + j.name}
}

// action has three tries, each with a key of its own, race for one permit. The losers open a second review, which stays open.
func (j *job) action(ctx context.Context, d dice) {
	first := j.try(ctx, d, j.name+"-0", 0)
	if first == nil {
		return
	}
	j.id = first.ReviewID
	choose := func(d dice) string {
		return pick(d, []string{"approve", "approve", "approve", "approve", "approve", "deny"})
	}
	j.beforePeople(ctx, d, choose, func(d dice) {
		var tries sync.WaitGroup
		for n := range 3 {
			own, key := d.split(), fmt.Sprintf("%s-%d", j.name, n)
			tries.Go(func() {
				v := first
				for v != nil && v.Decision == client.DecisionPending && v.ReviewID == j.id {
					v = j.try(ctx, own, key, poll)
				}
				if v != nil && v.Allowed() {
					j.ran(ctx, own, key, v)
				}
			})
		}
		tries.Wait()
	})
}

func (j *job) try(ctx context.Context, d dice, key string, wait time.Duration) *client.Verdict {
	began := j.now()
	v := insist(ctx, j, d, func(c *client.Client) (*client.Verdict, error) {
		return c.Act(ctx, client.ActionRequest{Action: j.shell(), Session: j.session, IdempotencyKey: key}, wait)
	})
	if v != nil {
		j.add(v.ReviewID, step{verb: verbAct, who: key, result: result(v.Decision)}, began)
	}
	return v
}

// ran checks a permit as its executor would, and that any node repeats it to the try that won it.
func (j *job) ran(ctx context.Context, d dice, key string, v *client.Verdict) {
	j.count(permitsSpent)
	permit, err := client.VerifyPermit(v.Permit, j.jwks, client.Attempt{Agent: j.agent.name, Action: j.shell()}, time.Now())
	if err != nil || permit.ID != j.id || len(permit.Approvers) != quorum {
		j.breach(promisePermits, "%s was allowed with the permit %+v: %v", j.name, permit, err)
	}
	if again := j.try(ctx, d, key, 0); again != nil && again.Permit != v.Permit {
		j.breach(promisePermits, "%s won a permit, and a repeat of that try got %+v", j.name, again)
	}
}

// beforePeople has everyone vote at about the same time while the agent waits, and someone vote once more afterwards.
func (j *job) beforePeople(ctx context.Context, d dice, choose func(dice) string, wait func(dice)) {
	open, ended := context.WithCancel(ctx)
	var voting sync.WaitGroup
	usual := pick(d, []string{viaAPI, viaSlack, viaDiscord})
	for _, p := range j.people {
		own, choice, via := d.split(), choose(d), usual
		if d.oneIn(4) && usual != viaAPI {
			via = pick(d, platforms)
		}
		voting.Go(func() {
			pause(open, own.upTo(40*time.Millisecond))
			for j.vote(ctx, own, p, choice, via) == unknown && pause(open, own.upTo(200*time.Millisecond)) {
				via = pick(own, []string{via, viaAPI})
			}
		})
	}
	wait(d.split())
	ended()
	voting.Wait()
	j.vote(ctx, d, pick(d, j.people), choose(d), viaAPI)
}

func (j *job) vote(ctx context.Context, d dice, p *person, choice, via string) result {
	s := step{verb: verbVote, who: p.name, choice: choice}
	var outcome result
	if via == viaAPI {
		outcome = j.answer(ctx, j.anyNode(d, p.token), s)
	} else {
		outcome = j.click(ctx, p, via, s)
	}
	switch outcome {
	case decided, counted:
		j.count(votesVia(via))
	case tooLate:
		j.count(lateVotes)
	}
	return outcome
}

func (j *job) answer(ctx context.Context, c *client.Client, s step) result {
	began := j.now()
	r, err := c.Answer(ctx, j.id, client.Answer{Choice: s.choice})
	switch {
	case err != nil:
		s.result = j.refusal(err)
	case r.Open():
		s.result = counted
	default:
		s.result = decided
	}
	j.add(j.id, s, began)
	return s.result
}

func (j *job) refusal(err error) result {
	switch code := client.CodeOf(err); {
	case code == client.CodeNotOpen:
		return tooLate
	case code == client.CodeNotEligible:
		return notEligible
	case !j.inDoubt(err):
		j.breach(promiseReplies, "%s: %v", j.name, err)
	}
	return unknown
}

func (j *job) click(ctx context.Context, p *person, platform string, s step) result {
	looking, stopLooking := context.WithTimeout(ctx, chatPatience)
	defer stopLooking()
	card, _ := j.chat.awaitCard(looking, place{platform, j.id})
	label := labelOf(s.choice)
	if !slices.Contains(card.labels, label) {
		return unknown
	}
	waiting, stopWaiting := context.WithTimeout(ctx, chatPatience)
	defer stopWaiting()
	began := j.now()
	reply, _ := card.click(waiting, p, label) // Without a reply, the result is unknown.
	s.result = resultIn(reply)
	j.add(j.id, s, began)
	if platform == viaDiscord && len(j.nodes) > 1 {
		// Every node gets the click. One that can't reach the database to claim it acts too, and only one of them replies.
		j.add(j.id, step{verb: verbVote, who: s.who, choice: s.choice, result: unknown}, began)
	}
	return s.result
}

func labelOf(choice string) string {
	switch choice {
	case "approve":
		return "Approve"
	case "deny":
		return "Deny"
	}
	return choice
}
