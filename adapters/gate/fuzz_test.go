package gate

import (
	"bufio"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/intake"
)

// FuzzCapture checks that the rules see what would go upstream. Nothing is dialled.
func FuzzCapture(f *testing.F) {
	f.Add("GET http://API.example.com.:80/a%2Fb/c;d?e=%2e HTTP/1.1\r\nHost: a\r\nConnection: x-a\r\nX-A: 1\r\n\r\n")
	f.Add("POST https://[::ffff:192.0.2.1]/%252e%252e/a HTTP/1.1\r\nHost: a\r\nContent-Encoding: gzip\r\nContent-Length: 2\r\n\r\n\x1f\x8b")
	f.Add("PUT https://a.test/b HTTP/1.1\r\nHost: a\r\nAuthorization: OAuth oauth_nonce=\"1\"\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n")
	f.Fuzz(func(t *testing.T, sent string) {
		r, err := http.ReadRequest(bufio.NewReader(strings.NewReader(sent)))
		if err != nil {
			return
		}
		to, err := destinationOf(r, nil)
		if err != nil {
			return
		}
		if again, err := parseOrigin(to.scheme, to.url().Host); err != nil || again != to {
			t.Fatalf("%v reads back as %v (%v)", to, again, err)
		}
		req, err := capture(httptest.NewRecorder(), r, to, intake.NewCapacity().Open("fuzz"))
		if err != nil {
			return
		}
		a, out := req.action([]byte("key")), req.outgoing()
		if a.Validate() != nil {
			return // The engine refuses it.
		}
		shown, err := url.Parse(a.URL)
		if err != nil || shown.Host != out.URL.Host || shown.RequestURI() != out.URL.RequestURI() || slices.Contains(strings.Split(shown.Path, "/"), "..") {
			t.Fatalf("%q is shown, and %q is sent (%v)", a.URL, out.URL, err)
		}
		for name := range out.Header {
			if _, seen := a.Headers[strings.ToLower(name)]; !seen && name != markHeader && !slices.Contains(volatile, strings.ToLower(name)) {
				t.Fatalf("%s is sent unseen", name)
			}
		}
	})
}

func FuzzPush(f *testing.F) {
	f.Add([]byte("000dshallow a00220 b refs/heads/a\x00side-band-64k0000PACK"))
	f.Add([]byte("000aa b c\n000aa 0 d\n0000"))
	f.Fuzz(func(t *testing.T, body []byte) {
		updates, _ := readUpdates(body)
		if strings.ContainsAny(updates, "\r\n\x00") {
			t.Fatalf("%q does not fit a header", updates)
		}
		if withPack, _ := readUpdates(append(slices.Clip(body), "PACK"...)); updates != "" && withPack != updates {
			t.Fatalf("what follows the list changed %q into %q", updates, withPack)
		}
	})
}
