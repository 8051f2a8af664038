package gate

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/backoff"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
)

const (
	// outcomeBeat gathers outcomes into one commit, so that the next request seldom queues behind one.
	outcomeBeat = 50 * time.Millisecond
	// maxUnwritten is how many outcomes may wait before requests wait for them.
	maxUnwritten   = 1024
	outcomeTimeout = 10 * time.Second
	outcomeTries   = 5
)

// outcomes writes down how calls ended, after their replies.
type outcomes struct {
	engine   *review.Engine
	log      *slog.Logger
	stopping context.Context
	slots    chan struct{}
	writing  sync.WaitGroup
}

func newOutcomes(stopping context.Context, engine *review.Engine, log *slog.Logger) *outcomes {
	return &outcomes{engine: engine, log: log, stopping: stopping, slots: make(chan struct{}, maxUnwritten)}
}

func (o *outcomes) finished(who caller, call review.ActionRequest, report review.CallReport, urgent bool) {
	report.Action, report.CallID = action.Action{Kind: action.HTTP, Method: call.Action.Method, URL: call.Action.URL}, call.CallID
	report.Action.Credentials, report.Action.WebSocket = call.Action.Credentials, call.Action.WebSocket
	if call.Action.Kind == action.Tool {
		report.Action = call.Action
	}
	report.Private = call.Private
	o.record(who, report, urgent)
}

// refused records what the gate turned away before the rules saw it. The path is left out, since it may be the cause.
func (o *outcomes) refused(who caller, method string, to origin, err error) {
	if why, ok := errors.AsType[*refusal](err); ok && to.host != "" {
		a := action.Action{Kind: action.HTTP, Method: method, URL: to.url().String()}
		o.record(who, review.CallReport{Action: a, Outcome: ledger.CallDenied, Detail: why.Detail}, false)
	}
}

// unsent gives back any approval that a request won, for the agent's next try.
func (o *outcomes) unsent(who caller, call review.ActionRequest) {
	giveBack := func(ctx context.Context) error { return o.engine.GiveBack(ctx, who.actor, call.IdempotencyKey) }
	o.write(true, giveBack, func(err error) {
		o.log.Error("an approval may be used up, though nothing was sent", "agent", who.actor.Name(), "call", call.CallID, "error", err)
	})
}

func (o *outcomes) record(who caller, report review.CallReport, urgent bool) {
	report.Session = who.session
	o.write(urgent, func(ctx context.Context) error { return o.engine.ReportCall(ctx, who.actor, report) }, func(err error) {
		o.log.Error("a call's outcome is not on record", "agent", who.actor.Name(), "call", report.CallID, "outcome", report.Outcome, "error", err)
	})
}

// write makes a change in the background, and calls lost if the database stays down.
func (o *outcomes) write(urgent bool, change func(context.Context) error, lost func(error)) {
	attempt := func() error {
		ctx, cancel := context.WithTimeout(context.Background(), outcomeTimeout)
		defer cancel()
		return change(ctx)
	}
	o.slots <- struct{}{}
	o.writing.Go(func() {
		defer func() { <-o.slots }()
		if !urgent {
			nextBeat := time.Now().Truncate(outcomeBeat).Add(outcomeBeat)
			_ = backoff.Sleep(o.stopping, time.Until(nextBeat)) // A shutdown writes at once.
		}
		err := attempt()
		pauses := backoff.Pauses{First: 2 * time.Second, Longest: time.Minute}
		for try := 1; refuse.CodeOf(err) == refuse.CodeUnavailable && try < outcomeTries; try++ {
			if backoff.Sleep(o.stopping, pauses.After(try)) != nil {
				break
			}
			err = attempt()
		}
		if err != nil {
			lost(err)
		}
	})
}
