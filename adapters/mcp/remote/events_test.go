package remote

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/countersign-bot/countersign/adapters/mcp/rpc"
)

func describeEvents(from io.Reader) string {
	var out strings.Builder
	var at position
	err := readEvents(from, &at, func(e event) bool {
		_, _ = fmt.Fprintf(&out, "%s %q, ", e.name, e.data)
		return true
	})
	return fmt.Sprintf("%sat %q after %s: %v", &out, at.lastID, at.retry, err)
}

var streams = map[string]string{
	"\uFEFFdata:a\r\ndata:  b\r\n\r\n":           `message "a\n b", at "" after 0s: <nil>`,
	"event: endpoint\rdata: /m\r\rdata: x\r\r":   `endpoint "/m", message "x", at "" after 0s: <nil>`,
	": ping\n\nid: 1\nretry: 250\ndata: \n\n":    `at "1" after 250ms: <nil>`,
	"id: 1\n\nretry: -1\nid: 2\ndata: cut off\n": `at "1" after 0s: <nil>`,
}

func TestEventsAreReadAsABrowserWould(t *testing.T) {
	for stream, want := range streams {
		if got := describeEvents(strings.NewReader(stream)); got != want {
			t.Errorf("%q gives %s, want %s", stream, got, want)
		}
	}
}

func FuzzEventsReadTheSameInAnyPieces(f *testing.F) {
	for stream := range streams {
		f.Add(stream)
	}
	f.Fuzz(func(t *testing.T, stream string) {
		if whole, bytewise := describeEvents(strings.NewReader(stream)), describeEvents(iotest.OneByteReader(strings.NewReader(stream))); whole != bytewise {
			t.Errorf("whole: %s\nbyte by byte: %s", whole, bytewise)
		}
	})
}

func FuzzTheClientGetsWholeMessagesAndOneReply(f *testing.F) {
	for _, seed := range []string{
		refunded, "[" + progress + ",\n" + refunded + "," + refunded + "]", `{"id":1.0,"error":{"code":123456789}}`, "<html>",
		`{"id":1,"result":{"tools":[{"name":"a","inputSchema":{"properties":{"b":{"x-mcp-header":"B"}}}}]}}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		replies := 0
		s := Connect(t.Context(), Config{URL: &url.URL{RawQuery: "key=123456789"}}, Listener{Receive: func(line []byte) {
			message := rpc.ObjectOf(line)
			if text(message.Get("method")) == "" {
				replies++
			}
			if message == nil || bytes.ContainsAny(line, "\r\n") || replies > 1 {
				t.Errorf("the client got %q, and %d replies", line, replies)
			}
		}})
		s.open["1"] = newOutgoing(t.Context(), rpc.Message{ID: []byte("1"), Method: rpc.MethodList}, nil)
		_ = s.receive(body)
		if words := s.quote(serverWords(&http.Response{}, body)); strings.ContainsAny(words, "\r\n\x1b") || strings.Contains(words, "123456789") {
			t.Errorf("an error would quote %q", words)
		}
	})
}
