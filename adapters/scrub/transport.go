package scrub

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"strings"
	"sync/atomic"
)

// ErrWithheld is in the error for a reply that came, but can't be scrubbed.
var ErrWithheld = errors.New("its reply was withheld, since it can't be checked for the gate's credentials")

// These stand for errors of net/http's, which can quote a piece of the reply that is too short to be recognised.
var (
	errNoReply  = errors.New("the connection ended, or the reply was not HTTP")
	errBrokeOff = errors.New("the reply broke off, or was malformed")
)

// Transport scrubs all that a server says: status lines, headers, bodies, trailers, WebSocket frames and errors.
type Transport struct {
	Next    http.RoundTripper
	Secrets *Secrets
}

// RoundTrip asks for a reply that can be scrubbed, and withholds any other.
func (t Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	var connected atomic.Bool
	// These hooks run before those that the request has already.
	r = r.Clone(httptrace.WithClientTrace(r.Context(), &httptrace.ClientTrace{
		GotConn:        func(httptrace.GotConnInfo) { connected.Store(true) },
		Got1xxResponse: func(_ int, header textproto.MIMEHeader) error { t.header(http.Header(header)); return nil },
	}))
	askForReadable(r)
	reply, err := t.Next.RoundTrip(r)
	if err != nil && connected.Load() {
		return nil, errNoReply
	} else if err != nil {
		return nil, err
	}
	if err := t.scrub(reply, r.Header.Get("Range")); err != nil {
		_ = reply.Body.Close()
		return nil, err
	}
	return reply, nil
}

func askForReadable(r *http.Request) {
	// Whoever sends If-Range is ready to get the whole instead. Others could take the whole for their part.
	if r.Header.Get("If-Range") != "" && countsBytes(r.Header.Get("Range")) {
		r.Header.Del("Range")
		r.Header.Del("If-Range")
	}
	encoding := "identity"
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") && !countsBytes(r.Header.Get("Range")) {
		encoding = "gzip"
	}
	r.Header.Set("Accept-Encoding", encoding)
	r.Header.Del("Sec-WebSocket-Extensions")
}

// countsBytes tells a range of bytes from one of rows, by which some APIs page.
func countsBytes(text string) bool { return strings.Contains(strings.ToLower(text), "byte") }

// isPart reports whether a reply has only some of a file's bytes. Such replies could fetch an echo in pieces.
func isPart(reply *http.Response, askedRange string) bool {
	given := reply.Header.Get("Content-Range")
	whole := fmt.Sprintf("bytes 0-%d/%d", reply.ContentLength-1, reply.ContentLength)
	switch {
	case given == whole && reply.Header.Get("Content-Encoding") == "":
		return false
	case reply.StatusCode == http.StatusPartialContent:
		return countsBytes(askedRange + given + reply.Header.Get("Content-Type"))
	}
	return reply.StatusCode == http.StatusOK && given != "" && countsBytes(askedRange)
}

func (t Transport) scrub(reply *http.Response, askedRange string) error {
	header, body := reply.Header, reply.Body
	content := io.Reader(body)
	switch encoding := strings.ToLower(strings.Join(header["Content-Encoding"], ",")); {
	case isPart(reply, askedRange):
		return withheld("it is a range of bytes, so ask for the whole file, with no Range header")
	case header.Get("Sec-WebSocket-Extensions") != "":
		return withheld("it uses a WebSocket extension")
	case encoding == "gzip" || encoding == "x-gzip":
		content, reply.ContentLength = &gunzipper{from: body}, -1
		header.Del("Content-Encoding")
		header.Del("Content-Length")
	case encoding != "" && encoding != "identity" && body != http.NoBody:
		return withheld("it is in another encoding than gzip")
	}
	if countsBytes(header.Get("Accept-Ranges")) {
		header.Del("Accept-Ranges")
	}
	reply.Status = t.Secrets.Text(reply.Status)
	t.header(header)
	t.header(reply.Trailer)
	if socket, ok := body.(io.ReadWriteCloser); ok && reply.StatusCode == http.StatusSwitchingProtocols {
		reply.Body = scrubbedSocket{t.Secrets.Frames(socket), socket}
	} else if body != http.NoBody {
		reply.Body = scrubbedBody{t.Secrets.Reader(content), func() error {
			defer func() { t.header(reply.Trailer) }() // Trailers are there once the body is closed.
			return body.Close()
		}}
	}
	return nil
}

func (t Transport) header(header http.Header) {
	maps.DeleteFunc(header, func(name string, _ []string) bool { return t.Secrets.Text(name) != name })
	for _, values := range header {
		for i, value := range values {
			values[i] = t.Secrets.Text(value)
		}
	}
}

func withheld(why string) error { return fmt.Errorf("%w: %s", ErrWithheld, why) }

type scrubbedSocket struct {
	io.Reader
	io.WriteCloser
}

type scrubbedBody struct {
	content io.Reader
	finish  func() error
}

func (b scrubbedBody) Read(into []byte) (int, error) {
	n, err := b.content.Read(into)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, context.Canceled) {
		err = errBrokeOff
	}
	return n, err
}

func (b scrubbedBody) Close() error { return b.finish() }

// gunzipper reads gzip's header only with the body, so that the reply's own header need not wait for it.
type gunzipper struct {
	from   io.Reader
	opened *gzip.Reader
}

func (g *gunzipper) Read(into []byte) (_ int, err error) {
	if g.opened == nil {
		if g.opened, err = gzip.NewReader(g.from); err != nil {
			return 0, err
		}
	}
	return g.opened.Read(into)
}
