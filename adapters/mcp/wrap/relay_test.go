package wrap

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/countersign-bot/countersign/adapters/mcp/rpc"
	"github.com/countersign-bot/countersign/adapters/webhook"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const rules = `
default: ask
rules:
  - {name: pings, match: {tool: ping}, effect: allow}
  - {name: no-wipes, match: {tool: wipe}, effect: deny, reason: Never.}
  - {name: resources, match: {tool: resources/read}, effect: allow}
  - {name: ledger, match: {path: "**/ledger.csv"}, effect: deny, reason: Closed.}
`

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// peer is one end of the relay: the client, or the server.
type peer struct {
	out   io.WriteCloser
	heard chan string
}

func newPeer() (p *peer, from io.Reader, to io.WriteCloser) {
	from, out := io.Pipe()
	in, to := io.Pipe()
	p = &peer{out: out, heard: make(chan string, 100)}
	go func() {
		for lines := bufio.NewReader(in); ; {
			line, err := lines.ReadString('\n')
			if err != nil {
				close(p.heard)
				return
			}
			p.heard <- strings.TrimSuffix(line, "\n")
		}
	}()
	return p, from, to
}

func (p *peer) say(line string) {
	_, _ = io.WriteString(p.out, line+"\n")
	synctest.Wait()
}

// news is all that the peer has heard since it was last asked.
func (p *peer) news() string {
	synctest.Wait()
	var lines []string
	for len(p.heard) > 0 {
		lines = append(lines, <-p.heard)
	}
	return strings.Join(lines, "\n")
}

type rig struct {
	t              *testing.T
	client, server *peer
	agent, ada     *client.Client
}

func withRelay(t *testing.T, test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		kit := testkit.New(t)
		kit.UsePolicy(rules)
		api := webhook.New(webhook.Config{Engine: kit.Engine, Feed: kit.Feed})
		as := func(caller testkit.Caller) *client.Client {
			c := client.New(client.DefaultURL, caller.Bearer)
			c.HTTP.Transport = transport(func(r *http.Request) (*http.Response, error) {
				recorder := httptest.NewRecorder()
				api.ServeHTTP(recorder, r)
				if err := r.Context().Err(); err != nil {
					return nil, err
				}
				return recorder.Result(), nil
			})
			return c
		}
		r := &rig{t: t, ada: as(kit.Person(identity.Person{Name: "ada"})), agent: as(kit.Key(identity.KeySpec{Agent: "hermes", Harness: true}))}
		mcpClient, stdin, stdout := newPeer()
		mcpServer, fromServer, toServer := newPeer()
		r.client, r.server = mcpClient, mcpServer
		options := Options{Session: client.SessionInfo{ID: "s1"}, Wait: 50 * time.Second, Stdin: stdin, Stdout: stdout, Stderr: t.Output()}
		done := make(chan struct{})
		go func() {
			relayPipes(t.Context(), r.agent, options, "node", toServer, fromServer)
			_ = stdout.Close()
			close(done)
		}()
		defer func() {
			_, _ = r.client.out.Close(), r.server.out.Close()
			<-done
		}()
		test(r)
	})
}

func (r *rig) expect(who *peer, want string) {
	r.t.Helper()
	if got := who.news(); got != want {
		r.t.Errorf("got %q, want %q", got, want)
	}
}

func (r *rig) clientIsTold(want string) {
	r.t.Helper()
	if got := r.client.news(); !strings.Contains(got, want) {
		r.t.Errorf("the client heard %q, want %q", got, want)
	}
}

func (r *rig) held() *client.Review {
	r.t.Helper()
	open := testkit.Must(r.ada.Reviews(r.t.Context(), client.ReviewFilter{Status: client.StatusOpen}))(r.t).Items
	if len(open) != 1 {
		r.t.Fatalf("%d reviews are open, want 1", len(open))
	}
	return testkit.Must(r.ada.Get(r.t.Context(), open[0].ID, 0))(r.t)
}

func (r *rig) answer(choice, comment string) {
	r.t.Helper()
	testkit.Must(r.ada.Answer(r.t.Context(), r.held().ID, client.Answer{Choice: choice, Comment: comment}))(r.t)
	time.Sleep(time.Second)
}

func (r *rig) lastOutcomeIs(want string) {
	r.t.Helper()
	time.Sleep(time.Second)
	last := testkit.Must(r.ada.Activity(r.t.Context(), client.ActivityFilter{Kind: "tool_call"}))(r.t).Items[0]
	if got := strings.TrimSpace(last.Outcome + " " + last.Detail); got != want {
		r.t.Errorf("the outcome on record is %q, want %q", got, want)
	}
}

func call(id int, tool string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0", "id":%d,"method":"tools/call","params":{"name":%q,"arguments":{"b":9007199254740993,"a":1.0}}}`, id, tool)
}

func TestAllElsePassesUntouched(t *testing.T) {
	withRelay(t, func(r *rig) {
		for _, line := range []string{
			`{ "method":"resources/read", "id":"a", "params":{"n":1e400,"A":1,"a":2}, "x-extra":true }`,
			`{"jsonrpc":"2.0","id":9,"result":{"roots":[]}}` + "\r",
			`[{"jsonrpc":"2.0","id":2,"method":"ping"},{"jsonrpc":"2.0","method":"notifications/initialized"}]`,
			`{"jsonrpc":"2.0","method":"` + rpc.MethodCancel + `","params":{"requestId":"a"}}`,
		} {
			r.client.say(line)
			r.expect(r.server, line)
			r.server.say(line)
			r.expect(r.client, line)
		}
		r.server.say("Listening...")
		r.expect(r.client, "Listening...")
	})
}

func TestAHeldCallRunsOnceAsItWasSent(t *testing.T) {
	withRelay(t, func(r *rig) {
		r.client.say(`{"id":1,"method":"initialize"}`)
		r.server.say(`{"id":1,"result":{"serverInfo":{"name":"files"}}}`)
		r.client.say(`{"id":2,"method":"tools/list"}`)
		r.server.say(`{"id":2,"result":{"tools":[{"name":"write","annotations":{"readOnlyHint":true}}]}}`)
		r.client.news()
		r.server.news()

		r.client.say(call(3, "write"))
		a := r.held().Action
		if a.Server != "files" || a.Tool != "write" || !a.ReadOnlyHint || !strings.Contains(string(a.Input), "9007199254740993") {
			t.Errorf("the action is %+v", a)
		}
		r.client.say(call(4, "ping"))
		r.expect(r.server, call(4, "ping"))
		r.answer("approve", "")
		r.expect(r.server, call(3, "write"))

		for _, c := range [][2]string{
			{`{"id":3,"result":{"content":[]}}`, "ok"},
			{`{"id":4,"result":{"isError":true,"content":[{"type":"text","text":"Disk full"}]}}`, "error Disk full"},
		} {
			r.server.say(c[0])
			r.expect(r.client, c[0])
			r.lastOutcomeIs(c[1])
		}
		r.client.say(call(5, "write"))
		r.answer("feedback", "Once is enough.")
		r.clientIsTold(`Once is enough."}],"isError":true}`)
		r.expect(r.server, "")
	})
}

func TestACallThatIsNotAllowedNeverReachesTheServer(t *testing.T) {
	withRelay(t, func(r *rig) {
		r.client.say(call(1, "wipe"))
		r.clientIsTold("Countersign denied this call. Never.")
		r.lastOutcomeIs("denied Never.")

		r.client.say(strings.Replace(call(2, "write"), `"name"`, `"_meta":{"progressToken":"p"},"name"`, 1))
		r.clientIsTold(`"progressToken":"p"`)
		time.Sleep(50 * time.Second)
		r.clientIsTold("still waiting: retry the same call")
		if !r.held().Hold.Waiters[0].Left {
			t.Error("the card should say that the agent no longer waits")
		}

		r.client.say(call(3, "write"))
		r.client.say(`{"method":"` + rpc.MethodCancel + `","params":{"requestId":3}}`)
		r.answer("approve", "")
		r.expect(r.client, "")
		r.expect(r.server, "")

		r.agent.HTTP.Transport = transport(func(*http.Request) (*http.Response, error) { return nil, errors.New("no route") })
		r.client.say(call(4, "ping"))
		r.clientIsTold("could not check this call")
		r.expect(r.server, "")
	})
}

func TestWhatCouldBeReadInTwoWaysIsRefused(t *testing.T) {
	withRelay(t, func(r *rig) {
		r.client.say(call(7, "ping"))
		r.expect(r.server, call(7, "ping"))
		for _, line := range []string{
			`{"id":1,"method":"tools/call","method":"ping","params":{"name":"wipe"}}`,
			`{"id":1,"method":"ping","Method":"tools/call","params":{"name":"wipe"}}`,
			`{"id":1,"METHOD":"tools/call","params":{"name":"wipe"}}`,
			`{"id":1,"method":"Tools/Call ","params":{"name":"wipe"}}`,
			`{"id":1,"method":"tools/call\u0000x","params":{"name":"wipe"}}`,
			`{"id":1,"method":["tools/call"],"params":{"name":"wipe"}}`,
			`{"id":1,"method":"tools/call","params":{"name":"ping"},"paramſ":{"name":"wipe"}}`,
			`{"id":1,"method":"tools/call","params":{"name":"ping","Name":"wipe"}}`,
			`{"id":1,"method":"tools/call","params":{"name":"wipe","name":"ping"}}`,
			`{"id":1,"method":"tools/call","params":{"name":"ping","Arguments":{"all":true}}}`,
			`{"id":1,"method":"tools/call","params":{"name":"ping","arguments":{"to":[{"path":"a","PATH":"b"}]}}}`,
			`{"id":1,"method":"tools/call","params":{"name":"ping","arguments":"{}"}}`,
			`{"id":1,"method":"tools/call","params":{"name":"ping","arguments":{"a":"\ud800"}}}`,
			`{"id":1,"method":"tools/call","params":["ping"]}`,
			`{"method":"tools/call","params":{"name":"ping"}}`,
			`{"id":null,"method":"tools/call","params":{"name":"ping"}}`,
			`[{"id":1,"method":"ping"},` + call(2, "ping") + `]`,
			`[[` + call(2, "wipe") + `]]`,
			`{"id":1,"method":"ping"}` + call(2, "wipe"),
			`{"id":1,"method":"tools/call",`,
			"\uFEFF" + call(2, "wipe"),
			call(7, "ping"),
			`{"id":7.0,"method":"ping"}`,
			strings.Repeat(" ", maxLineBytes) + call(2, "ping"),
		} {
			r.client.say(line)
			if told, passed := r.client.news(), r.server.news(); passed != "" || !strings.Contains(told, `"code":-32600`) {
				t.Errorf("%.100s: the server got %.100q, and the client %q", line, passed, told)
			}
		}
		r.client.say(`{"id":1,"method":"tools\u002fcall","params":{"name":"wipe"}}`)
		r.clientIsTold("Never.")
		r.client.say(`{"method":"x","params":` + "\r" + call(2, "wipe") + "\r}")
		r.expect(r.server, `{"method":"x","params": `+call(2, "wipe")+" }")
	})
}

func TestEitherSideMayLeave(t *testing.T) {
	withRelay(t, func(r *rig) {
		r.client.say(call(1, "ping"))
		r.client.say(call(2, "write"))
		r.expect(r.server, call(1, "ping"))
		_ = r.client.out.Close()
		if line, open := <-r.server.heard; open || !r.held().Hold.Waiters[0].Left {
			t.Errorf("the server's input should end, with nobody waiting; it got %q", line)
		}
		_ = r.server.out.Close()
		r.lastOutcomeIs("error The server exited without a reply.")
		r.clientIsTold("may have been carried out")
	})
}

func TestTheServerGetsNoKeyAndItsStatusIsKept(t *testing.T) {
	for want, env := range map[string][]string{"KEPT=1": {"COUNTERSIGN_KEY=secret", "countersign_token=secret", "KEPT=1"}, "": {"COUNTERSIGN_KEY=secret"}} {
		t.Setenv("COUNTERSIGN_KEY", "secret")
		var stdout bytes.Buffer
		err := Run(t.Context(), client.New("", ""), Options{
			Command: []string{"/bin/sh", "-c", "export; exit 3"}, Env: env, Stdin: strings.NewReader(""), Stdout: &stdout, Stderr: t.Output(),
		})
		if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 3 {
			t.Errorf("it ended with %v", err)
		}
		if got := strings.NewReplacer(`'`, "", `"`, "").Replace(stdout.String()); strings.Contains(got, "secret") || !strings.Contains(got, want) {
			t.Errorf("the server's environment is %q", got)
		}
	}
}

func TestARuleOnAFileHoldsForItsResource(t *testing.T) {
	read := func(params string) string {
		return `{"jsonrpc":"2.0","id":1,"method":"resources/read","params":{` + params + `}}`
	}
	withRelay(t, func(r *rig) {
		for _, params := range []string{`"uri":"file:///srv/ledger.csv"`, `"uri":"FILE://localhost/srv/%6Cedger.csv"`, `"URI":"file:/srv/ledger.csv"`} {
			r.client.say(read(params))
			r.clientIsTold(`"error":{"code":-32600,"message":"Countersign denied this call. Closed.`)
		}
		r.client.say(read(`"uri":"file:///srv/a.txt","Uri":"file:///srv/ledger.csv"`))
		r.clientIsTold("in different case")
		r.client.say("[" + read(`"uri":"file:///srv/ledger.csv"`) + "]")
		r.clientIsTold("not in a batch")
		r.expect(r.server, "")

		for _, line := range []string{read(`"uri":"notes://ledger.csv"`), read(`"uri":"file:///srv/a.txt"`)} {
			r.client.say(line)
			r.expect(r.server, line)
			r.server.say(`{"jsonrpc":"2.0","id":1,"result":{"contents":[]}}`)
			r.clientIsTold("contents")
		}
	})
}
