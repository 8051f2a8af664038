package gate

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/gate/spool"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const largeRules = rules + `
  - {name: model, match: {kind: http, method: POST, host: 127.0.0.1, path: /model}, effect: allow}
  - {name: sandbox, match: {kind: http, method: POST, path: /sandbox}, effect: allow, past_boundary: true}
  - {name: metered, match: {kind: http, method: POST, host: 127.0.0.1, path: /metered}, effect: allow, limit: {max: 1, per: 1h}}
`

const largeSecret = "ghp_" + "R7cKp2WmX9vLq4TzB8nYd3HsF6jGa1EuV5oZ"

var padding = strings.Repeat("a", action.MaxBytes+100_000)

// largeRig has an upstream that counts only whole requests as arrivals, and hands over what it got of the others.
type largeRig struct {
	*rig
	fragments chan string
}

func newLargeRig(t *testing.T) largeRig { return largeRigOn(t, testkit.New(t)) }

func largeRigOn(t *testing.T, kit *testkit.Kit) largeRig {
	r := largeRig{rigOn(t, kit), make(chan string, 10)}
	r.UsePolicy(largeRules)
	r.intercept = func(_ http.ResponseWriter, req *http.Request) bool {
		body, err := io.ReadAll(req.Body)
		if req.Body = io.NopCloser(strings.NewReader(string(body))); err != nil {
			r.fragments <- string(body)
		}
		return err != nil
	}
	return r
}

func (r largeRig) chunked(target, body string, headers ...string) reply {
	req := r.request("POST", target, body, headers...)
	req.ContentLength = -1
	return r.read(r.client.Do(req))
}

// start writes a request's head alone.
func (r largeRig) start(path string, headers ...string) wire {
	w := r.tunnel()
	w.write(strings.Join(append([]string{"POST " + path + " HTTP/1.1", "Host: " + r.host()}, headers...), "\r\n") + "\r\n\r\n")
	return w
}

func (w wire) write(text string) { testkit.Must(io.WriteString(w, text))(w.rig.t) }

func (w wire) reply() reply { return w.rig.read(http.ReadResponse(bufio.NewReader(w), nil)) }

func lengthOf(size int) string { return fmt.Sprint("Content-Length: ", size) }

func TestALargeBodyThatARuleAllowsArrivesAsItWasSent(t *testing.T) {
	t.Parallel()
	r := newLargeRig(t)
	text, zipped := `{"text": "`+padding+`"}`, gzipped(t, padding, gzip.Header{})
	for i, path := range []string{"/model", "/notes"} {
		r.expect(r.send("POST", path, text), http.StatusOK)
		r.expect(r.chunked(path, text), http.StatusOK)
		r.expect(r.send("POST", path, zipped, "Content-Encoding: gzip"), http.StatusOK)
		r.arrived(3*i + 3)
		if got := r.arrivals[3*i:]; got[0].body != text || got[1].body != text || got[2].body != zipped {
			t.Errorf("%s: a body was changed", path)
		}
	}
	// The rule names who gets it, or lifts the boundary, as for a small body.
	r.expect(r.send("POST", "/model", padding+" "+largeSecret), http.StatusOK)
	r.expect(r.send("POST", "/sandbox", `{"text": "`+padding+`", "code": "rm -rf build"}`), http.StatusOK)
	r.expectOutcomes(slices.Repeat([]string{"ok: HTTP 200"}, 8)...)
}

func TestLinesOfJSONPassOnlyUnderARuleThatLiftsTheBoundary(t *testing.T) {
	t.Parallel()
	const declared, line = "Content-Type: application/x-ndjson; charset=utf-8", `{"index": {"id": 1}}` + "\n"
	const call = `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "refund"}}` + "\n"
	r := newLargeRig(t)
	for i, body := range []string{line + line, strings.Repeat(line, 2*action.MaxBytes/len(line))} {
		r.held(r.send("POST", "/model", body, declared))
		r.held(r.send("POST", "/sandbox", body, "Content-Type: application/json"))
		for _, hidden := range []string{call + body, body + call} {
			if got := r.send("POST", "/sandbox", hidden, declared); got.header.Get("Countersign-Code") == "" {
				t.Errorf("a tool call among %d bytes of lines was not refused", len(body))
			}
		}
		r.expect(r.send("POST", "/sandbox", body, declared), http.StatusOK)
		if r.arrived(i+1).body != body {
			t.Error("another body arrived")
		}
	}
}

func TestAnApprovalIsBoundToEveryByteOfALargeBody(t *testing.T) {
	testkit.Each(t, func(t *testing.T, kit *testkit.Kit) {
		r, body := largeRigOn(t, kit), "Dear all, "+padding+"."
		held := r.held(r.send("POST", "/deploy", body))
		if b := held.Held.Action.LargeBody; b.Size != int64(len(body)) || b.SHA256 != fmt.Sprintf("%x", sha256.Sum256([]byte(body))) || !strings.HasPrefix(b.Start, "Dear all, aaa") {
			t.Errorf("people are shown %+v", b)
		}
		testkit.Equal(t, "the retry's review", r.held(r.chunked("/deploy", body)).ID, held.ID)
		r.approve(held)
		r.held(r.send("POST", "/deploy", body[:len(body)-1]+"!"))
		r.arrived(0)
		r.expect(r.chunked("/deploy", body), http.StatusOK)
		r.held(r.send("POST", "/deploy", body))
		if r.arrived(1).body != body {
			t.Error("another body arrived")
		}
	})
}

func TestALargeBodyGoesOutWhenPeopleApproveWithinTheWait(t *testing.T) {
	t.Parallel()
	r, replies := newRig(t, func(c *Config) { c.Wait = review.MaxWait }), make(chan reply)
	body := gzipped(t, padding, gzip.Header{})
	go func() { replies <- r.send("PUT", "/file", body, "Content-Encoding: gzip") }()
	held := r.awaitOpen()
	r.approve(held)
	r.expect(<-replies, http.StatusOK)
	if r.arrived(1).body != body || held.Held.Action.Headers["countersign-gzip-digest"] != gzipDigest(r.gate.digestKey, []byte(body)) {
		t.Error("the approval is not for the compressed bytes")
	}
}

func TestALargeBodyIsNoWayAroundTheCheckForSecrets(t *testing.T) {
	t.Parallel()
	r := newLargeRig(t)
	testkit.Must(r.Answer(t.Context(), r.ada.Actor, r.held(r.send("POST", "/deploy", "a")).ID, review.Ballot{Choice: "approve", Grant: "1h"}))(t)
	r.expect(r.send("POST", "/deploy", padding), http.StatusOK)
	for _, path := range []string{"/notes", "/deploy"} {
		for _, got := range []reply{
			r.send("POST", path, largeSecret+" "+padding), r.chunked(path, padding+" "+largeSecret),
			r.send("POST", path, "\xff"+padding+" "+largeSecret+" "+padding),
			r.send("POST", path, gzipped(t, padding+"\nDB_PASSWORD=hunter2hunter2", gzip.Header{}), "Content-Encoding: gzip"),
		} {
			h := r.held(got).Held
			if b := h.Action.LargeBody; !strings.Contains(h.Boundary, "private data") || b.SHA256 != "__MASKED__" || strings.Contains(b.Start, largeSecret) {
				t.Errorf("%s: it is held for %q, with %+v", path, h.Boundary, b)
			}
		}
	}
	r.arrived(1)
	testkit.Equal(t, "requests that began", len(r.fragments), 0)
}

func TestAStreamStopsBeforeTheFieldThatPeopleMustSee(t *testing.T) {
	t.Parallel()
	r := newLargeRig(t)
	const field = `"sql": "DROP TABLE users"`
	body := `{"text": "` + padding + `", ` + field + `}`
	held := r.held(r.expect(r.send("POST", "/model", body), http.StatusForbidden, "Only its start was sent"))
	if got := <-r.fragments; strings.Contains(got, field) || !strings.Contains(held.Held.Boundary, "destructive") {
		t.Errorf("it is held for %q, and the upstream got …%s", held.Held.Boundary, got[len(got)-50:])
	}
	r.arrived(0)
	r.approve(held)
	r.expect(r.chunked("/model", body), http.StatusOK)
	if r.arrived(1).body != body {
		t.Error("another body arrived")
	}
	testkit.Equal(t, "retries that were broken off", len(r.fragments), 0)
}

func TestWhatIsHeldBackAtItsStartSpendsNoBudgetAndLeavesNoOutcome(t *testing.T) {
	t.Parallel()
	r := newLargeRig(t)
	for _, body := range []string{`{"a": 1, "A": "` + padding + `"}`, `[{"a": "` + padding + `"}, {"sql": "DROP TABLE users"}]`} {
		if r.held(r.expect(r.send("POST", "/metered", body), http.StatusForbidden, "Nothing was sent")).PastBudget() {
			t.Errorf("%.10s was counted before it was held", body)
		}
	}
	r.expect(r.send("POST", "/metered", `["`+padding+`"]`), http.StatusOK)
	r.expectOutcomes("ok: HTTP 200")
	testkit.Equal(t, "requests that began", len(r.fragments), 0)
}

func TestABulkAPIGetsNoRecordOfARequestThatIsHeld(t *testing.T) {
	t.Parallel()
	r := newLargeRig(t)
	record := `{"a": "` + padding + `"}`
	for i, gap := range []string{"\n", strings.Repeat("\n", 3*lookahead)} {
		w := r.start(fmt.Sprint("/model?", i), "Transfer-Encoding: chunked")
		for _, chunk := range []string{record, gap, `{"b": 1}`, ""} {
			w.write(fmt.Sprintf("%x\r\n%s\r\n", len(chunk), chunk))
		}
		if r.held(w.reply()); strings.Contains(<-r.fragments, "}") {
			t.Error("the upstream got a whole record")
		}
	}
	r.arrived(0)
	r.expect(r.chunked("/model", record+"\n"), http.StatusOK)
	testkit.Equal(t, "other requests that were broken off", len(r.fragments), 0)
}

func TestAStreamEndsWhenItsAgentMayNoLongerAct(t *testing.T) {
	testkit.Each(t, func(t *testing.T, kit *testkit.Kit) {
		r, begun := largeRigOn(t, kit), make(chan struct{})
		readWhole := r.intercept
		r.intercept = func(w http.ResponseWriter, req *http.Request) bool {
			begun <- struct{}{}
			return readWhole(w, req)
		}
		streamAcross := func(stop func()) reply {
			w := r.start("/model", lengthOf(len(padding)))
			w.write(padding[:2*lookahead])
			<-begun
			stop()
			w.write(padding[2*lookahead:])
			<-r.fragments
			return w.reply()
		}
		r.expect(streamAcross(func() { testkit.Must(r.Pause(t.Context(), r.ada.Actor, "hermes", "It loops"))(t) }), http.StatusForbidden, `"verdict":"PAUSED"`)
		testkit.Must(r.Resume(t.Context(), r.ada.Actor, "hermes", ""))(t)
		r.expect(streamAcross(func() { r.OK(r.RevokeKey(t.Context(), identity.Operator(), "hermes", false)) }), http.StatusProxyAuthRequired, "revoked")
		r.arrived(0)
	})
}

func TestTheWayABodyIsSentLoosensNoVerdict(t *testing.T) {
	t.Parallel()
	r := newLargeRig(t)
	for _, shape := range []string{`{"a": "PAD"}`, `["PAD", "` + largeSecret + `"]`, `{"a": "PAD", "sql": "DROP TABLE t"}`} {
		body := strings.Replace(shape, "PAD", padding, 1)
		zipped := gzipped(t, body, gzip.Header{})
		for _, path := range []string{"/model", "/notes"} {
			want := r.send("POST", path, strings.Replace(shape, "PAD", "a", 1)).status
			for i, got := range []reply{r.send("POST", path, body), r.chunked(path, body), r.chunked(path, zipped, "Content-Encoding: gzip")} {
				if got.status != want {
					t.Errorf("%s to %s, sent in way %d: got %d, want %d", shape, path, i, got.status, want)
				}
			}
		}
	}
}

func TestPaddingIsNoWayAroundTheRulesOnTools(t *testing.T) {
	t.Parallel()
	r := newLargeRig(t)
	const accept = "Accept: application/json, text/event-stream"
	call := `{"jsonrpc": "2.0", "params": {"name": "refund", "arguments": {"note": "` + padding + `"}}, "method": "tools/call"}`
	for _, got := range []reply{
		r.send("POST", "/model", call), r.chunked("/sandbox", "["+call+"]"), r.send("POST", "/deploy", call),
		r.send("POST", "/model", gzipped(t, call, gzip.Header{}), "Content-Encoding: gzip"),
		r.send("POST", "/model", call, "Content-Encoding: none"), r.send("POST", "/model", strings.Repeat(" ", len(padding))+`{"method": "tools/call"}`),
		r.send("POST", "/model", "\xff"+padding, "Content-Encoding: br", accept), r.send("POST", "/model", "{\x00"+padding, accept),
	} {
		r.expect(got, http.StatusRequestEntityTooLarge, "MCP tool call")
	}
	r.expect(r.send("POST", "/model", call[:len(call)-1]+`, "id": 7}`, accept), http.StatusOK, `"id":7`, `"isError":true`, "over 1 MiB")
	r.arrived(0)
	r.expect(r.send("POST", "/model", `{"messages": [`+call+`]}`, accept), http.StatusOK)
}

func TestWhatCannotSeeALargeBodyDoesNotAllowIt(t *testing.T) {
	t.Parallel()
	r := largeRigOn(t, testkit.New(t, func(c *review.Config) { c.Assessor = approvesAll{} }))
	if why := r.held(r.send("POST", "/refunds", `{"amount": 1, "note": "`+padding+`"}`)).Held.Reason; !strings.Contains(why, "too large for the rules") {
		t.Errorf("the reason is %q", why)
	}
	r.expect(r.send("POST", "/metered", padding), http.StatusOK)
	if !r.held(r.send("POST", "/metered", padding)).PastBudget() {
		t.Error("the budget did not count a large request")
	}

	r.UsePolicy("default: ask\npermission: full_access")
	harness := r.Key(identity.KeySpec{Agent: "hermes", Ownership: identity.Ownership{Owner: "ada"}, Harness: true})
	testkit.Must(r.Submit(t.Context(), harness.Actor, review.ActionRequest{Action: testkit.Shell("ls").Action, Session: review.SessionInfo{ID: "s1", Intent: "Deploy."}}))(t)
	r.expect(r.send("POST", "/deploy", "small"), http.StatusOK)
	if why := r.held(r.send("POST", "/deploy", padding)).Held.ReturnedBecause; !strings.Contains(why, "too large") {
		t.Errorf("Auto Review says %q", why)
	}
	r.arrived(2)
}

type approvesAll struct{}

func (approvesAll) Assess(context.Context, review.Case) (review.Assessment, error) {
	return review.Assessment{Approve: true, Explanation: "It was asked for."}, nil
}

func TestOnlyTheGateDescribesALargeBody(t *testing.T) {
	r := newRig(t)
	a := action.Action{Kind: action.HTTP, Method: "POST", URL: "https://api.example/notes", LargeBody: &action.LargeBody{SHA256: "ab"}}
	testkit.Refused(t, testkit.ErrOf(r.Submit(t.Context(), r.hermes.Actor, review.ActionRequest{Action: a})), refuse.CodeInvalidRequest, "only by the gate")
}

func TestALargeBodyIsRefusedBeforeItIsSent(t *testing.T) {
	t.Parallel()
	r := newLargeRig(t)
	const expect = "Expect: 100-continue"
	r.expect(r.start("/admin/x", lengthOf(50<<20), expect).reply(), http.StatusForbidden, "Leave the admin API alone.")
	r.expect(r.start("/deploy", lengthOf(2*gib+1)).reply(), http.StatusRequestEntityTooLarge, "2 GiB")
	for _, path := range []string{"/model", "/notes"} {
		w := r.start(path, lengthOf(len(padding)), expect)
		r.expect(w.reply(), http.StatusContinue)
		w.write(padding)
		r.expect(w.reply(), http.StatusOK)
	}
}

func TestAClientThatReadsOnlyAfterSendingGetsItsReply(t *testing.T) {
	t.Parallel()
	r := newLargeRig(t)
	r.intercept = func(w http.ResponseWriter, _ *http.Request) bool {
		http.Error(w, "Sign in first.", http.StatusUnauthorized)
		return true
	}
	const copies = 20 // More than the connections' buffers take.
	for path, want := range map[string]int{"/admin/x": http.StatusForbidden, "/a/../b": http.StatusBadRequest, "/model": http.StatusUnauthorized} {
		w := r.start(path, lengthOf(copies*len(padding)))
		for range copies {
			w.write(padding)
		}
		r.expect(w.reply(), want)
	}
}

func TestABodyThatDoesNotEndWellIsNeverWholeUpstream(t *testing.T) {
	t.Parallel()
	r := newLargeRig(t)
	chunk := fmt.Sprintf("%x\r\n%s\r\n", len(padding), padding)
	for _, path := range []string{"/model", "/notes"} {
		for ending, want := range map[string]string{"0\r\nX-Unseen: 1\r\n\r\n": "trailers", "no size\r\n": "broke off"} {
			w := r.start(path, "Transfer-Encoding: chunked")
			w.write(chunk + ending)
			r.expect(w.reply(), http.StatusBadRequest, want)
		}
		w := r.start(path, lengthOf(len(padding)+1))
		w.write(padding)
		r.OK(w.Conn.(*tls.Conn).CloseWrite())
		r.expect(w.reply(), http.StatusBadRequest, "broke off")
	}
	for range 3 {
		<-r.fragments
	}
	zipped := gzipped(t, padding, gzip.Header{})
	for _, body := range []string{zipped + zipped, zipped[:len(zipped)-1], padding} {
		r.expect(r.send("POST", "/model", body, "Content-Encoding: gzip"), http.StatusBadRequest, "gzip")
	}
	r.arrived(0)
}

// deadlines notes the deadlines that a handler sets for reading.
type deadlines struct {
	http.ResponseWriter
	set int
}

func (d *deadlines) SetReadDeadline(time.Time) error {
	d.set++
	return nil
}

func TestEachReadOfALargeBodyHasItsOwnDeadline(t *testing.T) {
	for body, want := range map[string]int{"small": 0, padding: 3} {
		w := new(deadlines)
		u := newUpload(w, httptest.NewRequest("POST", "/", strings.NewReader(body)))
		piece := make([]byte, len(body)/2+1)
		for range 5 { // The third read meets the end, after which a deadline would cut off the wait for people.
			_, _ = u.Read(piece)
		}
		u.release()
		testkit.Equal(t, "deadlines", w.set, want)
	}
}

func TestAGzipBombIsRefused(t *testing.T) {
	t.Parallel()
	bomb := gzipped(t, strings.Repeat("\x00", anyGrowth+1), gzip.Header{})
	if size, err := io.Copy(io.Discard, newGunzipper(strings.NewReader(bomb))); !errors.Is(err, errBomb) {
		t.Errorf("it grew to %d bytes (%v)", size, err)
	}
}

func TestWithNoRoomOnDiskOnlyWhatStreamsPasses(t *testing.T) {
	r := newLargeRig(t)
	r.gate.spool = spool.NewStore(spool.Limits{Request: 2 << 20, Agent: 3 << 19, Node: 2 << 20})
	r.expect(r.chunked("/deploy", padding+padding), http.StatusTooManyRequests, "fewer at once")
	r.expect(r.chunked("/model", `{"a": "`+padding+padding+`"}`), http.StatusOK)
	r.held(r.chunked("/deploy", padding))

	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	r.expect(r.send("POST", "/deploy", padding), http.StatusInsufficientStorage, "TMPDIR")
	r.expect(r.send("POST", "/model", `{"a": "`+padding+`"}`), http.StatusOK)
	r.expect(r.send("POST", "/model", `{"a": "`+padding+`", "a": 1}`), http.StatusInsufficientStorage)
	r.arrived(2)
}

func TestAKeyThatIsRevokedDuringAnUploadSendsNothing(t *testing.T) {
	t.Parallel()
	r := newLargeRig(t)
	w := r.start("/notes", lengthOf(len(padding)), "Expect: 100-continue")
	r.expect(w.reply(), http.StatusContinue)
	r.OK(r.RevokeKey(t.Context(), identity.Operator(), "hermes", false))
	w.write(padding)
	r.expect(w.reply(), http.StatusProxyAuthRequired)
	r.arrived(0)
}

func FuzzGunzip(f *testing.F) {
	f.Add([]byte("\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03\x4b\x04\x00\x43\xbe\xb7\xe8\x01\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, body []byte) {
		got, err := io.ReadAll(newGunzipper(bytes.NewReader(body)))
		if err != nil && !isRefusal(err) {
			t.Fatalf("%v would be blamed on the disk", err)
		} else if err != nil {
			return
		}
		if want, err := io.ReadAll(testkit.Must(gzip.NewReader(bytes.NewReader(body)))(t)); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("the rules read %q, and a server %q (%v)", got, want, err)
		}
	})
}
