package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// giveBackLimit is how long a call may outlast its context, to give back what it may have won.
const giveBackLimit = 1500 * time.Millisecond

// try is all the requests for one run of an action. They share an idempotency key.
type try struct {
	client *Client
	request
	// own says that the key is ours. A caller that brings one collects a lost allow by using it again.
	own  bool
	sent ActionRequest
	mail *mailbox
}

// begin first settles earlier tries, since this one may be the retry that collects their approval.
func (c *Client) begin(ctx context.Context, r ActionRequest, mail *mailbox) (*try, error) {
	return &try{client: c, own: r.IdempotencyKey == "", sent: r, mail: mail, request: request{
		method: http.MethodPost, path: v1("actions"), body: r, idempotencyKey: cmp.Or(r.IdempotencyKey, rand.Text()), unanswered: new(bool),
	}}, c.giveBackOwed(ctx)
}

// end passes a try's result on. If the server may have handed out an approval that will not be run,
// it gives that back. An allow that beats a deadline still runs, but whoever canceled has gone,
// and so their messages go back too.
func (t *try) end(ctx context.Context, v *Verdict, err error) (*Verdict, error) {
	switch {
	case !t.own:
	case errors.Is(ctx.Err(), context.Canceled) && (err == nil && v.Permit != "" || len(t.mail.messages) > 0 && (err != nil || !v.Allowed())):
		t.giveBack(ctx)
		return nil, cmp.Or(err, ctx.Err())
	case !*t.unanswered || err == nil && v.Decision != DecisionPending:
	case err == nil || ctx.Err() != nil:
		t.giveBackButMessages(ctx)
	default:
		t.client.owe(t.idempotencyKey) // The server is failing just now.
	}
	if t.own && err == nil && (v.Permit != "" || len(t.mail.messages) > 0) {
		v.takenBy = t.idempotencyKey
	}
	return t.mail.handOver(v, err)
}

func (t *try) giveBack(ctx context.Context) { t.client.giveBackSoon(ctx, t.idempotencyKey) }

// giveBackButMessages is for a try whose messages are passed on. Giving it back makes them wait again, so it takes them
// off the session. The try then goes by the key of that request.
func (t *try) giveBackButMessages(ctx context.Context) {
	soon, cancel := context.WithTimeout(context.WithoutCancel(ctx), giveBackLimit)
	defer cancel()
	t.giveBack(ctx)
	if len(t.mail.messages) > 0 {
		t.idempotencyKey = rand.Text()
		again, _ := t.client.collect(soon, t.sent.Session.ID, request{idempotencyKey: t.idempotencyKey}) // At worst, they come twice.
		t.mail.keep(again)
	}
}

// GiveBack returns the approval and the messages of a verdict that will not be acted on, for a later call to collect. It does
// nothing for a verdict with neither, or one that was asked for under the caller's own idempotency key, which can simply be used again.
func (c *Client) GiveBack(ctx context.Context, v *Verdict) {
	if v.takenBy != "" {
		c.giveBackSoon(ctx, v.takenBy)
	}
}

// GiveBackButMessages is GiveBack for a caller that passes the verdict's messages on all the same, so that they don't come again.
// It returns any that the session has been sent since, which have to be passed on too.
func (c *Client) GiveBackButMessages(ctx context.Context, v *Verdict, session SessionInfo) []Message {
	if v.takenBy == "" || v.Permit == "" {
		return nil
	}
	had := v.Messages.All()
	t := try{client: c, request: request{idempotencyKey: v.takenBy}, sent: ActionRequest{Session: session}, mail: &mailbox{slices.Clone(had)}}
	t.giveBackButMessages(ctx)
	v.takenBy = t.idempotencyKey
	return t.mail.messages[len(had):]
}

func (c *Client) giveBackSoon(ctx context.Context, key string) {
	c.owe(key)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), giveBackLimit)
	defer cancel()
	_ = c.giveBack(ctx, key) // It stays owed until the server has heard.
}

func (c *Client) giveBack(ctx context.Context, key string) error {
	body, err := c.send(ctx, request{method: http.MethodPost, path: v1("actions", "give-back"), idempotencyKey: key})
	if len(body) > 0 {
		err = decode(body, new(struct{}))
	}
	if err != nil && (CodeOf(err) == "" || passing(err)) {
		return err
	}
	c.owed.Delete(key)
	if c.StateDir != "" {
		_ = os.Remove(filepath.Join(c.owedFolder(), key)) // Giving back twice is harmless.
	}
	return nil
}

// owe notes the key of a try that has to be given back. It is called only once the try has ended
// without running, so a note can never lead to a second run, even if it is copied.
func (c *Client) owe(key string) {
	c.owed.Store(key, true)
	if c.StateDir != "" && os.MkdirAll(c.owedFolder(), 0o700) == nil {
		_ = os.WriteFile(filepath.Join(c.owedFolder(), key), nil, 0o600) // Without it, people are asked again at worst.
	}
}

func (c *Client) giveBackOwed(ctx context.Context) error {
	if c.StateDir != "" {
		notes, _ := os.ReadDir(c.owedFolder()) // There seldom is one.
		for _, note := range notes {
			if strings.Trim(note.Name(), "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567") == "" {
				c.owed.Store(note.Name(), true)
			}
		}
	}
	for key := range c.owed.Range {
		if err := c.giveBack(ctx, key.(string)); err != nil {
			return err
		}
	}
	return nil
}

// owedFolder is the key's own, since the server takes nothing back from another agent.
func (c *Client) owedFolder() string {
	sum := sha256.Sum256([]byte("owed " + c.secret))
	return filepath.Join(c.StateDir, "owed-"+hex.EncodeToString(sum[:8]))
}
