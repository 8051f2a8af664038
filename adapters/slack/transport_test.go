package slack_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/bot"
)

func clickBody(responseURL string) string {
	return url.Values{"payload": {`{"type":"block_actions","user":{"id":"U0ADA"},"container":{"channel_id":"` + slacktest.Channel +
		`"},"response_url":"` + responseURL + `","actions":[{"block_id":"b","action_id":"yes"}]}`}}.Encode()
}

func TestHTTPTakesOnlyWhatSlackSigned(t *testing.T) {
	const interactions = "/slack/interactions"
	click := clickBody("")
	unsign := func(r *http.Request) { r.Header.Del("X-Slack-Signature") }
	alter := func(r *http.Request) {
		r.Body = io.NopCloser(strings.NewReader(strings.Replace(click, "yes", "nay", 1)))
	}
	for name, c := range map[string]struct {
		path, body string
		age        time.Duration
		change     func(*http.Request)
		status     int
		answer     string
		heard      int
	}{
		"signed":              {path: interactions, body: click, age: 4 * time.Minute, status: 200, heard: 1},
		"unsigned":            {path: interactions, body: click, change: unsign, status: 401},
		"altered":             {path: interactions, body: click, change: alter, status: 401},
		"old":                 {path: interactions, body: click, age: 6 * time.Minute, status: 401},
		"from the future":     {path: interactions, body: click, age: -6 * time.Minute, status: 401},
		"GET":                 {path: interactions, body: click, change: func(r *http.Request) { r.Method = http.MethodGet }, status: 405},
		"too large":           {path: interactions, body: click + "&x=" + strings.Repeat("x", 1<<20), status: 413},
		"certificate check":   {path: interactions, body: click + "&ssl_check=1", change: unsign, status: 200},
		"wrong route":         {path: "/slack/commands", body: click, status: 400, answer: "Check the URLs"},
		"no route":            {path: "/slack/other", body: click, status: 404},
		"unknown interaction": {path: interactions, body: url.Values{"payload": {`{"type":"shortcut"}`}}.Encode(), status: 200},
		"challenge":           {path: "/slack/events", body: `{"type":"url_verification","challenge":"abc"}`, status: 200, answer: `{"challenge":"abc"}`},
		"unsigned challenge":  {path: "/slack/events", body: `{"type":"url_verification","challenge":"abc"}`, change: unsign, status: 401},
		"unknown event":       {path: "/slack/events", body: `{"type":"event_callback","event":{"type":"new_thing"}}`, status: 200},
		"event with no body":  {path: "/slack/events", body: `{"type":"event_callback"}`, status: 200},
	} {
		t.Run(name, func(t *testing.T) {
			r := httpRig(t)
			request, err := slacktest.SignedRequest(r.ctx, r.url+c.path, c.body, time.Now().Add(-c.age))
			if r.must(err); c.change != nil {
				c.change(request)
			}
			got := httptest.NewRecorder()
			r.surface.ServeHTTP(got, request)
			if r.stop(); got.Code != c.status || !strings.Contains(got.Body.String(), c.answer) || len(r.all()) != c.heard {
				t.Errorf("got %d %q, and %d clicks were heard", got.Code, got.Body, len(r.all()))
			}
		})
	}
}

func TestHTTPIsClosedWithoutASigningSecret(t *testing.T) {
	r, got := newRig(t), httptest.NewRecorder()
	request, err := slacktest.SignedRequest(r.ctx, "/slack/interactions", clickBody(""), time.Now())
	r.must(err)
	if r.surface.ServeHTTP(got, request); got.Code != http.StatusNotFound {
		t.Errorf("status = %d", got.Code)
	}
}

func TestCommandReplyGoesToTheUserAndNotToTheSender(t *testing.T) {
	r, got := httpRig(t), httptest.NewRecorder()
	r.replies["/login"] = bot.Reply{Card: remark("Your sign-in link")}
	request, err := slacktest.SignedRequest(r.ctx, r.url+"/slack/commands", "user_id=U0ADA&text=login&channel_id="+slacktest.Channel, time.Now())
	r.must(err)
	r.surface.ServeHTTP(got, request)
	if _, err := r.ada.WaitPrivate(r.ctx, "Your sign-in link"); err != nil || got.Body.Len() > 0 {
		t.Errorf("the response is %q; %v", got.Body, err)
	}
}

func TestResponseURLOfAnotherHostIsNotCalled(t *testing.T) {
	r := httpRig(t)
	var called atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { called.Store(true) }))
	defer other.Close()
	request, err := slacktest.SignedRequest(r.ctx, r.url+"/slack/interactions", clickBody(other.URL), time.Now())
	r.must(err)
	r.surface.ServeHTTP(httptest.NewRecorder(), request)
	if r.stop(); called.Load() || len(r.ada.Private()) != 1 {
		t.Errorf("called = %v, Ada sees %d replies", called.Load(), len(r.ada.Private()))
	}
}

func TestNoClickIsLostWhileAConnectionIsRenewed(t *testing.T) {
	r := socketRig(t)
	card := r.post(question("Ship it?", "yes"))
	heal := r.fake.Inject(slacktest.Fault{Method: "apps.connections.open", Hold: true})
	r.must(r.fake.Disconnect("refresh_requested"))
	r.press(r.ada, card.Screen, "yes")
	r.healthWhen(bot.Check.OK)
	heal()
	r.must(r.fake.WaitSockets(r.ctx, 2))
}

func TestAConnectionIsReadAfterSlacksWarning(t *testing.T) {
	r := socketRig(t)
	card := r.post(question("Ship it?", "yes"))
	heal := r.fake.Inject(slacktest.Fault{Method: "apps.connections.open", Hold: true})
	r.must(r.fake.Warn())
	r.must(r.fake.Wait(r.ctx, func() bool { return r.fake.Calls("apps.connections.open") >= 4 }))
	r.press(r.ada, card.Screen, "yes")
	r.must(r.fake.Warn())
	r.press(r.ada, card.Screen, "yes")
	heal()
	r.must(r.fake.WaitSockets(r.ctx, 4))
	r.stop()
	r.must(r.fake.Wait(r.ctx, func() bool { return r.fake.Sockets() == 0 }))
}

func TestSocketsComeBack(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(*slacktest.Server) (heal func())
		says  string
	}{
		"outage": {(*slacktest.Server).Outage, "503"},
		"refused token": {func(s *slacktest.Server) func() {
			s.SetRevoked(true)
			s.DropSockets()
			return func() { s.SetRevoked(false) }
		}, "COUNTERSIGN_SLACK_APP_TOKEN"},
		"too many connections": {func(s *slacktest.Server) func() {
			s.SetForeignSockets(10)
			s.DropSockets()
			return func() { s.SetForeignSockets(0) }
		}, "too_many_websockets"},
		"dropped at once": {func(s *slacktest.Server) func() {
			s.SetFlapping(true)
			s.DropSockets()
			return func() { s.SetFlapping(false) }
		}, "keep dropping"},
		"switched off": {func(s *slacktest.Server) func() {
			s.SetSocketMode(false)
			return func() { s.SetSocketMode(true) }
		}, "Socket Mode is off"},
	} {
		t.Run(name, func(t *testing.T) {
			r := socketRig(t)
			r.healthWhen(bot.Check.OK) // Before any post, so that the first check of the bot token is over.
			card := r.post(question("Ship it?", "yes"))
			heal := c.spoil(r.fake)
			r.healthWhen(func(check bot.Check) bool { return strings.Contains(check.Problem+check.Fix, c.says) })
			heal()
			r.must(r.fake.WaitSockets(r.ctx, 2))
			// With pauses that double from 100 ms, the test's 30 seconds have room for 10 tries on each socket.
			if tries := r.fake.Calls("apps.connections.open"); tries > 20 {
				t.Errorf("%d tries to connect", tries)
			}
			r.healthWhen(bot.Check.OK)
			r.press(r.ada, card.Screen, "yes")
			if r.stop(); !strings.Contains(r.log.String(), c.says) || strings.Contains(r.log.String(), slacktest.AppToken) {
				t.Errorf("log = %s", r.log.String())
			}
		})
	}
}

func TestRefusedConnectionsAreLoggedOnce(t *testing.T) {
	r := newRig(t)
	r.fake.SetForeignSockets(10)
	r.listen()
	r.must(r.fake.Wait(r.ctx, func() bool { return r.fake.Calls("apps.connections.open") >= 8 }))
	if r.stop(); strings.Count(r.log.String(), "too_many_websockets") != 1 {
		t.Errorf("log = %s", r.log.String())
	}
}

func TestHealthShowsABadBotToken(t *testing.T) {
	r := newRig(t)
	r.config.BotToken += "-mistyped"
	r.restart()
	if r.surface.Health().OK() {
		t.Error("healthy before it connected")
	}
	r.listen()
	r.healthWhen(func(check bot.Check) bool { return strings.Contains(check.Fix, "COUNTERSIGN_SLACK_BOT_TOKEN") })
}

func TestEachClickReachesOneOfSeveralNodes(t *testing.T) {
	r := socketRig(t)
	first := r.script
	r.script = &script{}
	r.restart()
	r.listen()
	r.must(r.fake.WaitSockets(r.ctx, 4))
	card := r.post(question("Ship it?", "yes"))
	for range 20 {
		r.press(r.ada, card.Screen, "yes")
	}
	if a, b := len(first.all()), len(r.all()); a+b != 20 || a == 0 || b == 0 {
		t.Errorf("the nodes heard %d and %d clicks", a, b)
	}
}

func TestAConnectionThatIsNotReadClosesOnceAllIsAcknowledged(t *testing.T) {
	r := socketRig(t)
	// The lock keeps the handler from drawing the Home tab, which it does after its acknowledgement.
	r.mu.Lock()
	defer r.mu.Unlock()
	r.must(r.ada.OpenHome())
	go r.stop()
	r.must(r.fake.Wait(r.ctx, func() bool { return r.fake.Sockets() == 0 }))
}
