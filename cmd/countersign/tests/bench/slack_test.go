package bench_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// quickSlack takes posts and edits unchecked, since the strict fake's checks would use the cores that are being measured.
// All else goes to that fake.
type quickSlack struct {
	env []string
	// shown gets a signal for each post or edit in an agent's channel.
	shown map[string]chan struct{}
}

func channelOf(agent int) string { return fmt.Sprintf("C0TEAM%03d", agent) }

func newQuickSlack(b *testing.B) *quickSlack {
	fake, s := slacktest.New(b), &quickSlack{shown: map[string]chan struct{}{}}
	for i := range agents {
		s.shown[channelOf(i)] = make(chan struct{}, 1)
	}
	var posts atomic.Int64
	take := func(w http.ResponseWriter, r *http.Request) {
		channel := r.FormValue("channel")
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"ok":true,"channel":%q,"ts":"1700000000.%06d"}`, channel, posts.Add(1))
		select {
		case s.shown[channel] <- struct{}{}:
		default:
		}
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/api/chat.postMessage", take)
	mux.HandleFunc("/api/chat.update", take)
	mux.Handle("/", httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: testkit.Must(url.Parse(fake.APIURL()))(b).Host}))
	front := httptest.NewServer(mux)
	b.Cleanup(front.Close)
	s.env = append(fake.SocketEnv(), "COUNTERSIGN_SLACK_API_URL="+front.URL+"/api/")
	return s
}
