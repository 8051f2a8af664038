package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/backoff"
	"github.com/countersign-bot/countersign/review/phrase"
	"github.com/countersign-bot/countersign/review/visible"
)

// SignIn is how a person gets the hook a key, where none is at hand.
type SignIn struct {
	// Machine and Agent are shown to the person. Agent may be empty.
	Machine, Agent string
	// Patience is how long to wait for them.
	Patience time.Duration
	// Open shows a page in their browser, if there is one.
	Open func(address string)
}

// findKey takes the key that was given, or the one that an earlier install left, or has the person sign in for one.
func (p *plan) findKey(ctx context.Context, o Options, out io.Writer) (err error) {
	earlier, _ := os.ReadFile(p.keyFile) // There is none at the first install.
	given := strings.TrimSpace(o.Key)
	if p.key = cmp.Or(given, strings.TrimSpace(string(earlier))); p.key != "" {
		p.server, err = askServer(ctx, o.URL, p.key)
		if given != "" || o.SignIn == nil || client.CodeOf(err) != client.CodeUnauthorized {
			return err
		}
		p.key = ""
		_, _ = fmt.Fprintf(out, "The server refuses the key in %s, so the hook needs a new one.\n", p.keyFile)
	}
	if o.SignIn == nil {
		return fmt.Errorf("the hook needs a key. To get one by a sign-in in the browser, run `countersign hook install %s --url ADDRESS` outside CI. "+
			"In a script, set COUNTERSIGN_KEY to a harness key", o.Host)
	}
	if err := p.signIn(ctx, o, out); err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	p.server, err = askServer(ctx, o.URL, p.key)
	return err
}

func (p *plan) signIn(ctx context.Context, o Options, out io.Writer) error {
	api := client.New(o.URL, "")
	pairing, err := api.StartPairing(ctx, client.PairingRequest{Machine: o.SignIn.Machine, Host: p.host.Title, Agent: o.SignIn.Agent})
	if _, down := errors.AsType[*client.ConnectionError](err); down {
		return fmt.Errorf("%w. Give its address with --url", err)
	} else if client.CodeOf(err) == client.CodeNotFound {
		return errors.New("this server is too old to give a key by a sign-in. Set COUNTERSIGN_KEY to a harness key from an admin")
	} else if err != nil {
		return err
	}
	p.pairingSecret = pairing.Secret
	_, _ = fmt.Fprintf(out, "To get this hook a key, open this link in any browser and sign in:\n\n  %s\n\nCheck that the page shows the code %s. Waiting up to %s; Ctrl-C stops.\n",
		visible.Line(pairing.URL), visible.Line(pairing.Code), phrase.Span(o.SignIn.Patience))
	o.SignIn.Open(pairing.URL)
	key, err := collect(ctx, api, pairing, o.SignIn.Patience)
	if err != nil {
		return err
	}
	p.key = key.Secret
	_, _ = fmt.Fprintf(out, "%s confirmed it.\n\n", visible.Line(key.Owner))
	return nil
}

// collect asks for the key until it comes. It rides out a server that restarts.
func collect(ctx context.Context, api *client.Client, pairing *client.Pairing, patience time.Duration) (*client.Key, error) {
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	interval := time.Duration(max(pairing.Interval, 1)) * time.Second
	for {
		key, err := api.CollectPairing(waiting, pairing.Secret)
		if key != nil || err != nil && !passing(err) {
			return key, err
		}
		if backoff.Sleep(waiting, interval) == nil {
			continue
		}
		if ctx.Err() != nil {
			return nil, errors.New("the sign-in was stopped")
		}
		return nil, errors.New("nobody confirmed the code in time. Run the command again for a new one")
	}
}

func passing(err error) bool {
	problem, refused := errors.AsType[*client.Problem](err)
	return !refused || problem.Status >= http.StatusInternalServerError || problem.Status == http.StatusTooManyRequests
}

// abandon ends the sign-in of an install that did not get as far as its files, and takes back the key if that was made.
func (p *plan) abandon(ctx context.Context, o Options, out io.Writer) {
	if p.pairingSecret == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), checkLimit)
	defer cancel()
	if err := client.New(o.URL, "").CancelPairing(ctx, p.pairingSecret); err != nil && p.key != "" {
		_, _ = fmt.Fprintln(out, "The new key could not be taken back. Revoke it on your account page.")
	}
	if stored, err := os.ReadFile(p.keyFile); err == nil && p.key != "" && strings.TrimSpace(string(stored)) == p.key {
		_ = os.Remove(p.keyFile) // The key is of no use any more, even if this fails.
	}
}
