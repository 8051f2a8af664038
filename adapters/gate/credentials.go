package gate

import (
	"bytes"
	"io"
	"net/http"

	"github.com/countersign-bot/countersign/adapters/gate/credential"
	"github.com/countersign-bot/countersign/review/refuse"
)

var errCredentialUnread = &refusal{Status: http.StatusServiceUnavailable, Code: refuse.CodeUnavailable,
	Detail: "The gate can't read the credential just now. Nothing was sent. Its operator finds the cause in the server's log."}

// claimCredentials refuses a placeholder that can't be honoured, before anyone is asked about its request.
func (g *Gate) claimCredentials(r *http.Request, who caller, req *request) (err error) {
	if req.claim, err = g.upstream.vault.Claim(who.actor.Name(), req.method, req.url, req.header); err != nil {
		return g.explain(r, err)
	}
	_, err = g.upstream.fill(req.claim, req.header)
	return err
}

func (u *upstream) fill(claim credential.Claim, header http.Header) (http.Header, error) {
	filled, err := u.vault.Fill(claim, header)
	if err != nil {
		u.log.Error("a request was refused, since its credential can't be read", "error", err)
		return nil, errCredentialUnread
	}
	return filled, nil
}

// roundTripper is a function as an http.RoundTripper.
type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// withCredentials puts the real values in as a request leaves, so that nothing else in the gate has them, and scrubs the reply.
func (u *upstream) withCredentials(req request, next http.RoundTripper) http.RoundTripper {
	return u.vault.Guard(req.url.Hostname(), roundTripper(func(r *http.Request) (_ *http.Response, err error) {
		out := *r
		if out.Header, err = u.fill(req.claim, r.Header); err != nil {
			return nil, err
		}
		return next.RoundTrip(&out)
	}))
}

// StandardLog is a writer for the standard logger. There, net/http quotes whatever a server sends after the end of
// its reply, which has not been scrubbed.
type StandardLog struct{ To io.Writer }

func (l StandardLog) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("Unsolicited response received")) {
		return len(line), nil
	}
	return l.To.Write(line)
}
