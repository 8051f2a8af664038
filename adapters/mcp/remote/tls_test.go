package remote

import (
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestOnlyAVerifiedServerGetsACallAndItsToken(t *testing.T) {
	var visits atomic.Int32
	shop := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if visits.Add(1); r.ProtoMajor != 2 || r.Header.Get("Authorization") != "Bearer "+token {
			t.Errorf("the call came over %s, with %v", r.Proto, r.Header)
		}
		w.Header().Set("Content-Type", typeEvents)
		_, _ = io.WriteString(w, "data: "+refunded+"\n\n")
	}))
	shop.EnableHTTP2, shop.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	shop.StartTLS()
	defer shop.Close()
	trusting := shop.Client().Transport.(*http.Transport)
	misnamed := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusting.TLSClientConfig.RootCAs, ServerName: "other.test"}}

	for _, c := range []struct {
		transport http.RoundTripper
		want      string
		visits    int32
	}{{nil, "can't be verified", 0}, {misnamed, "not other.test", 0}, {trusting, refunded, 1}} {
		var heard string
		connection := Connect(t.Context(), Config{
			URL: testkit.Must(url.Parse(shop.URL))(t), Headers: []Header{{Name: "Authorization", Value: "Bearer " + token}}, Transport: c.transport,
		}, Listener{
			Receive: func(line []byte) { heard += string(line) },
			Failed: func(_ jsontext.Value, failure *Failure) {
				if heard += failure.Reason; failure.Fate != Unsent {
					t.Errorf("the approval is lost: %+v", failure)
				}
			},
		})
		connection.Send([]byte(refund), true)
		connection.Close()
		connection.Wait()
		if !strings.Contains(heard, c.want) || visits.Load() != c.visits {
			t.Errorf("the client heard %q after %d visits, want %q after %d", heard, visits.Load(), c.want, c.visits)
		}
	}
}
