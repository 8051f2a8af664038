package faults_test

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const (
	// spender starts the name of each spree's agent.
	spender         = "spender"
	refundsPerSpree = 6
	spreesAhead     = 3
	pauseReason     = "Checking the refunds"
)

// A spree is a new agent that sends more refunds at once than its budget covers, while an admin pauses and resumes it.
// Each has an agent of its own, so that a request whose reply was lost can't reach into the next.
type spree struct{ spender, admin *job }

// spend plays one spree after another until stop ends.
func (r *run) spend(ctx, stop context.Context, d dice) {
	for n := 0; pause(stop, d.upTo(time.Second)); n++ {
		name := spender + strconv.Itoa(n)
		admin := &job{run: r, name: name, agent: agent{key: r.people[0].token}}
		key := insist(ctx, admin, d, func(c *client.Client) (*client.Key, error) {
			return c.CreateKey(ctx, client.KeyRequest{Name: name, Ownership: client.Ownership{Service: true}, Replace: true})
		})
		if key == nil {
			return
		}
		spree{&job{run: r, name: name, agent: agent{name: name, key: key.Secret}}, admin}.play(ctx, d)
		if r.count(sprees); n >= spreesAhead {
			r.awaitResumeNotice(stop, spender+strconv.Itoa(n-spreesAhead))
		}
	}
}

// awaitResumeNotice lets chat set the pace. Sprees share a channel, whose backlog would outlast a long run.
func (r *run) awaitResumeNotice(stop context.Context, agent string) {
	notice := regexp.MustCompile(`resumed ` + agent + `\b`)
	looking, stopLooking := context.WithTimeout(stop, 10*chatPatience)
	defer stopLooking()
	for _, platform := range platforms {
		r.chat.await(looking, place{platform: platform}, func(m message) bool { return notice.MatchString(m.text) })
	}
}

func (s spree) play(ctx context.Context, d dice) {
	var cents [refundsPerSpree]int
	for n := range cents {
		cents[n] = budgetCents/refundsPerSpree + 1 + d.IntN(budgetCents/refundsPerSpree)
	}
	// race sends every refund, and so repeats those of an earlier race, at about the same time as one more request.
	race := func(with verb) {
		var racing sync.WaitGroup
		for n := range cents {
			own := d.split()
			racing.Go(func() {
				pause(ctx, own.upTo(60*time.Millisecond))
				s.refund(ctx, own, n, cents[n])
			})
		}
		pause(ctx, d.upTo(40*time.Millisecond))
		s.control(ctx, d, with)
		n := d.IntN(refundsPerSpree)
		s.refund(ctx, d, n, cents[n])
		racing.Wait()
	}
	race(verbPause)
	race(verbResume)
}

func (s spree) refund(ctx context.Context, d dice, n, cents int) {
	request := client.ActionRequest{Action: refundOf(fmt.Sprint(s.spender.name, "-", n), cents), IdempotencyKey: strconv.Itoa(n)}
	send(ctx, s.spender, d, move{verb: verbRefund, refund: n, cents: cents}, func(c *client.Client) (result, error) {
		v, err := c.Act(ctx, request, 0)
		switch {
		case err != nil:
			return unknown, err
		case v.Code == client.VerdictPaused:
			s.spender.count(refundsPaused)
			return paused, nil
		case v.Decision == client.DecisionPending:
			s.spender.count(refundsHeld)
			s.spender.add(v.ReviewID, step{verb: verbAct, result: pending}, 0)
		default:
			s.spender.count(refundsAllowed)
		}
		return result(v.Decision), nil
	})
}

func refundOf(order string, cents int) client.Action {
	return client.Action{Kind: client.ActionTool, Tool: "refund", Input: fmt.Appendf(nil, `{"order":%q,"cents":%d}`, order, cents)}
}

func (s spree) control(ctx context.Context, d dice, how verb) {
	send(ctx, s.admin, d, move{verb: how}, func(c *client.Client) (result, error) {
		change := c.Pause
		if how == verbResume {
			change = c.Resume
		}
		_, err := change(ctx, client.PauseRequest{Agent: s.admin.name, Reason: pauseReason})
		return done, err
	})
}

// send insists on a move, and notes its reply. If it took more than one request, an earlier one may have had an effect too.
func send(ctx context.Context, j *job, d dice, m move, request func(*client.Client) (result, error)) {
	began, requests := j.now(), 0
	reply := insist(ctx, j, d, func(c *client.Client) (*result, error) {
		requests++
		c.OnRetry = func(err error) {
			requests++
			j.inDoubt(err)
		}
		got, err := request(c)
		return &got, err
	})
	// Unless a pause hid it, a refund's reply tells what its earlier requests did. Leaving those out keeps the search small.
	told := reply != nil && m.verb == verbRefund && *reply != paused
	if m.result = unknown; reply == nil || requests > 1 && !told {
		j.addMove(j.name, m, began)
	}
	if reply != nil {
		m.result = *reply
		j.addMove(j.name, m, began)
	}
}

// checkSprees ends each spree's history with the total that the server holds.
func (r *run) checkSprees(ctx context.Context, c *client.Client) {
	for name := range r.moves {
		total, began := move{verb: verbRead}, r.now()
		for _, usage := range testkit.Must(c.Budgets(ctx, name))(r.t).Items {
			total.cents += testkit.Must(strconv.Atoi(usage.Used))(r.t)
		}
		r.addMove(name, total, began)
		r.counts[stepsChecked] += len(r.moves[name])
		if !linearizable(purseModel, r.moves[name]) {
			r.breach(promiseControls, "no order of these steps explains %s:%s", name, describe(r.moves[name]))
		}
	}
}
