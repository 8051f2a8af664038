package client

import (
	"context"
	"net/http"
	"reflect"
	"time"
)

// Act submits an action and waits for people for the given time at most, which may be 0. While
// the verdict is pending, send the same action again to learn more.
//
// No approval is burnt. If the reply is lost, Act asks for it again under the same idempotency key.
// If it gives up, it hands back any approval that was on its way, for a retry to collect. That can
// take a second or two beyond the end of ctx.
func (c *Client) Act(ctx context.Context, r ActionRequest, wait time.Duration) (*Verdict, error) {
	t, err := c.begin(ctx, r, new(mailbox))
	if err != nil {
		return nil, err
	}
	t.wait = wait
	verdict, err := t.send(ctx, deliver)
	return t.end(ctx, verdict, err)
}

// Authorize submits an action and returns once it is allowed or denied. A server that is down at
// first is an error at once; later restarts and outages are ridden out until ctx ends. If pending
// is not nil, it gets each pending verdict, the first one without delay. Like Act, it burns no approval.
//
// Each verdict carries all the messages so far, so pass on those of the last one alone. After an error, MessagesIn has them.
func (c *Client) Authorize(ctx context.Context, r ActionRequest, pending func(*Verdict)) (*Verdict, error) {
	t, err := c.begin(ctx, r, new(mailbox))
	if err != nil {
		return nil, err
	}
	verdict, err := t.await(ctx, pending)
	return t.end(ctx, verdict, err)
}

// Surveyor returns what the disk shows of the files that an action names.
type Surveyor func(ctx context.Context, api *Client, a Action, workspace string) (*Disk, error)

// AuthorizeOnDisk is Authorize for an action on this machine's files, under idempotency keys of its own.
// If those have changed by the time that it is allowed after a wait, it submits the action anew.
// If people edit it so that it reaches files that they were not shown, the error is an *UnfitEditError.
func (c *Client) AuthorizeOnDisk(ctx context.Context, r ActionRequest, survey Surveyor, pending func(*Verdict)) (*Verdict, error) {
	unsurveyed, mail := r.Action, new(mailbox)
	disk, err := survey(ctx, c, unsurveyed, r.Session.Workspace)
	for err == nil {
		r.Action.Disk, r.IdempotencyKey = disk, ""
		var t *try
		if t, err = c.begin(ctx, r, mail); err != nil {
			break
		}
		verdict, failure := t.await(ctx, pending)
		if failure == nil {
			if err = c.surveyEdit(ctx, verdict, survey, r.Session.Workspace); err != nil {
				t.giveBackButMessages(ctx)
				break
			}
		}
		if failure != nil || !verdict.Allowed() || t.wait == 0 {
			return t.end(ctx, verdict, failure)
		}
		switch disk, err = survey(ctx, c, unsurveyed, r.Session.Workspace); {
		case err != nil:
			t.giveBackButMessages(ctx)
		case reflect.DeepEqual(disk, r.Action.Disk):
			return t.end(ctx, verdict, nil)
		default:
			t.giveBack(ctx) // The next try gets the messages again.
		}
	}
	return mail.handOver(nil, err)
}

// send makes one of a try's requests, by deliver or persist, and keeps the messages that come back.
// Once the server has the attachments, later requests leave them out.
func (t *try) send(ctx context.Context, by func(context.Context, *Client, request) (*Verdict, error)) (*Verdict, error) {
	verdict, err := by(ctx, t.client, t.request)
	if CodeOf(err) == CodeStale && len(t.sent.Attachments) > 0 {
		t.body = t.sent // Its review has gone, and the next one needs the files.
		verdict, err = by(ctx, t.client, t.request)
	}
	if err != nil {
		return nil, err
	}
	if len(t.sent.Attachments) > 0 {
		poll := t.sent
		poll.Attachments, poll.AttachmentsOf = nil, verdict.ReviewID
		t.body = poll
	}
	t.mail.keep(verdict.Messages.All())
	return t.mail.handOver(verdict, nil)
}

func (t *try) await(ctx context.Context, pending func(*Verdict)) (*Verdict, error) {
	verdict, err := t.send(ctx, deliver)
	for asked := (time.Time{}); err == nil && verdict.Decision == DecisionPending; {
		if pending != nil {
			pending(verdict)
		}
		if err := pace(ctx, asked); err != nil {
			return nil, err
		}
		asked, t.wait = time.Now(), pollWait
		verdict, err = t.send(ctx, persist)
	}
	return verdict, err
}

// StopWaiting tells people that a session no longer waits for a held action. The review stays open.
func (c *Client) StopWaiting(ctx context.Context, reviewID string, session SessionInfo) error {
	_, err := c.Leave(ctx, reviewID, session)
	return err
}

// Leave is StopWaiting that returns the review, which may have closed as the wait ended.
func (c *Client) Leave(ctx context.Context, reviewID string, session SessionInfo) (*Review, error) {
	return post[Review](ctx, c, v1("reviews", reviewID, "stop-waiting"), Departure{Session: session})
}

// ReportCall records how a call ended. It takes a harness key: a plain one gets CodeNotEligible.
func (c *Client) ReportCall(ctx context.Context, r CallReport) error {
	// The server must know that an allow was lost before it hears that the call ran all the same.
	if err := c.giveBackOwed(ctx); err != nil {
		return err
	}
	_, err := c.send(ctx, request{method: http.MethodPost, path: v1("calls"), body: r})
	return err
}
