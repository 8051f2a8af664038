package testkit

import (
	"bytes"
	"io"
	"net/http"
	"sync/atomic"
)

// LostAllows is a network on which an allow never arrives, though the server has committed it.
type LostAllows struct {
	Next http.RoundTripper
	// Drop breaks the connection. Otherwise the reply is held until its caller gives up.
	Drop bool
	// Cut lets no request through once an allow has been taken.
	Cut bool
	// Taken, if set, is called for each allow that is taken.
	Taken func()

	took, mended atomic.Bool
}

// Mend lets everything through from now on.
func (a *LostAllows) Mend() { a.mended.Store(true) }

// RoundTrip passes on any reply but an allow.
func (a *LostAllows) RoundTrip(r *http.Request) (*http.Response, error) {
	if a.mended.Load() {
		return a.Next.RoundTrip(r)
	}
	if !a.Cut || !a.took.Load() {
		reply, err := a.Next.RoundTrip(r)
		if err != nil {
			return nil, err
		}
		body, err := io.ReadAll(reply.Body)
		_ = reply.Body.Close()
		if reply.Body = io.NopCloser(bytes.NewReader(body)); !bytes.Contains(body, []byte(`"decision":"allow"`)) {
			return reply, err
		}
		if a.took.Store(true); a.Taken != nil {
			a.Taken()
		}
	}
	if a.Drop {
		return nil, io.ErrUnexpectedEOF
	}
	<-r.Context().Done()
	return nil, r.Context().Err()
}

// WaysToLoseAnAllow names a fresh network of each kind. The caller sets Next.
func WaysToLoseAnAllow() map[string]*LostAllows {
	return map[string]*LostAllows{"held": {}, "dropped": {Drop: true}, "held and cut off": {Cut: true}, "dropped and cut off": {Drop: true, Cut: true}}
}
