package gate

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestVolatileHeadersMakeNoNewActionAndStillGoUpstream(t *testing.T) {
	r := newRig(t)
	try := func(path string, n int, account string) reply {
		return r.send("POST", path, "order",
			fmt.Sprintf("Traceparent: 00-%d", n), fmt.Sprintf("Idempotency-Key: %d", n), fmt.Sprintf("X-Shop-Stamp: %d", n),
			fmt.Sprintf("Authorization: AWS4-HMAC-SHA256 Credential=%s/2026010%d/eu-west-1/s3/aws4_request, SignedHeaders=host, Signature=ab%[2]d", account, n))
	}
	first := r.held(try("/shop", 1, "ONE"))
	if r.held(try("/shop", 2, "ONE")).ID != first.ID {
		t.Error("a retry opened another review")
	}
	if r.held(try("/other", 1, "ONE")).ID == r.held(try("/other", 2, "ONE")).ID {
		t.Error("one rule's ignore_headers held for another request")
	}
	r.approve(first)
	r.held(try("/shop", 3, "TWO"))
	r.expect(try("/shop", 4, "ONE"), http.StatusOK)
	if h := r.arrived(1).header; h.Get("Idempotency-Key") != "4" || h.Get("X-Shop-Stamp") != "4" || !strings.HasSuffix(h.Get("Authorization"), "Signature=ab4") {
		t.Errorf("upstream got %v", h)
	}
}

func TestAnOAuthSignatureIsVolatileAndItsAccountIsNot(t *testing.T) {
	signed := func(token string, n int) string {
		return unsigned(fmt.Sprintf(`OAuth oauth_nonce="%d", oauth_signature="s%[1]d", oauth_signature_method="HMAC-SHA1", oauth_timestamp="%[1]d", oauth_token=%q`, n, token))
	}
	if signed("a", 1) != signed("a", 2) || signed("a", 1) == signed("b", 1) {
		t.Errorf("got %s and %s", signed("a", 1), signed("b", 2))
	}
}

func TestTheManualListsEveryVolatileHeader(t *testing.T) {
	manual := strings.ToLower(string(testkit.Must(os.ReadFile("../../docs/gate.md"))(t)))
	for _, name := range volatile {
		if !strings.Contains(manual, "`"+name+"`") {
			t.Errorf("%s is missing", name)
		}
	}
}

func TestRepeatedHeadersGoUpstreamAsTheyWereShown(t *testing.T) {
	r := newRig(t)
	held := r.held(r.send("POST", "/deploy", "", "X-Role: user", "X-Role: admin"))
	r.approve(held)
	r.expect(r.send("POST", "/deploy", "", "X-Role: user", "X-Role: admin"), http.StatusOK)
	if shown, sent := held.Held.Action.Headers["x-role"], r.arrived(1).header["X-Role"]; shown != "user, admin" || len(sent) != 1 || sent[0] != shown {
		t.Errorf("%q was shown, and %q sent", shown, sent)
	}
}

func TestJSONWithTwoReadingsIsNeverAllowedByARule(t *testing.T) {
	r := newRig(t)
	r.expect(r.send("POST", "/refunds", `{"amount": 1}`), http.StatusOK)
	for _, body := range []string{
		`{"amount": 9000, "amount": 1}`, `{"amount": 1, "amount": 9000}`, `{"amount": 1, "Amount": 9000}`,
		`{"amount": 1}{"amount": 9000}`, "{\"amount\": 1, \"note\": \"\xff\"}",
	} {
		r.held(r.send("POST", "/refunds", body))
	}
	r.held(r.send("POST", "/refunds", `{"amount": 1}`, "Content-Encoding: br"))
	r.arrived(1)
}

func TestABinaryBodyIsShownInBase64AndSentAsItCame(t *testing.T) {
	r := newRig(t)
	const body = "\x00\xff\xfebinary"
	held := r.held(r.send("PUT", "/file", body))
	r.approve(held)
	r.expect(r.send("PUT", "/file", body), http.StatusOK)
	if a := held.Held.Action; a.BodyEncoding != "base64" || a.Body != base64.StdEncoding.EncodeToString([]byte(body)) || r.arrived(1).body != body {
		t.Errorf("%+v was shown, and %q sent", a, r.arrived(1).body)
	}
}

func gzipped(t *testing.T, text string, header gzip.Header) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	w.Header = header
	testkit.Must(io.WriteString(w, text))(t)
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestAGzipBodyIsReviewedUncompressedAndSentAsItCame(t *testing.T) {
	r := newRig(t)
	send := func(body string) reply { return r.send("POST", "/refunds", body, "Content-Encoding: gzip") }
	const small, large = `{"amount": 1}`, `{"amount": 500}`
	r.expect(send(gzipped(t, small, gzip.Header{})), http.StatusOK)

	held := r.held(send(gzipped(t, large, gzip.Header{ModTime: time.Unix(1, 0)})))
	r.approve(held)
	r.held(send(gzipped(t, large, gzip.Header{Comment: "added after the approval"})))
	retry := gzipped(t, large, gzip.Header{ModTime: time.Unix(2, 0)})
	r.expect(send(retry), http.StatusOK)
	if held.Held.Action.Body != large || r.arrived(2).body != retry {
		t.Errorf("%q was shown, and %q sent", held.Held.Action.Body, r.arrived(2).body)
	}

	if gzipDigest(r.gate.digestKey, []byte(retry)) == gzipDigest(nil, []byte(retry)) {
		t.Error("the stored digest is not keyed")
	}

	r.expect(send(small), http.StatusBadRequest, "gzip")
	r.expect(send(gzipped(t, small, gzip.Header{})+gzipped(t, large, gzip.Header{})), http.StatusBadRequest, "gzip")
	r.arrived(2)
}

func TestTrailersAreRefused(t *testing.T) {
	r := newRig(t)
	r.expect(r.tunnel().say("POST /notes HTTP/1.1", "Host: "+r.host(), "Transfer-Encoding: chunked", "", "1", "a", "0", "X-Unseen: 1"), http.StatusBadRequest, "trailers")
	r.expect(r.tunnel().say("POST /notes HTTP/1.1", "Host: "+r.host(), "Transfer-Encoding: chunked", "Trailer: X-Unseen"), http.StatusBadRequest, "trailers")
	r.arrived(0)
}

func TestWhatAPushChangesIsReadInFullOrNotAtAll(t *testing.T) {
	none, old, next := strings.Repeat("0", 40), strings.Repeat("a", 40), strings.Repeat("b", 40)
	packets := func(lines ...string) (out string) {
		for _, line := range lines {
			out += fmt.Sprintf("%04x%s", len(line)+4, line)
		}
		return out
	}
	update := old + " " + next + " refs/heads/main\x00 side-band-64k"
	for body, want := range map[string]string{
		packets("shallow "+old, update, none+" "+next+" refs/tags/v1", old+" "+none+" refs/heads/old") + "0000PACK": "" +
			"update refs/heads/main from aaaaaaaaaaaa to bbbbbbbbbbbb, create refs/tags/v1 at bbbbbbbbbbbb, delete refs/heads/old at aaaaaaaaaaaa",
		packets(update): "", packets(update, "push-cert") + "0000": "", packets(update) + "0001": "", packets(update) + "ffff": "", "": "",
	} {
		if got, _ := readUpdates([]byte(body)); got != want {
			t.Errorf("%q gave %q, want %q", body, got, want)
		}
	}
}
