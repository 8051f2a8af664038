package gate

import (
	"bytes"
	"compress/gzip"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/adapters/gate/credential"
	"github.com/countersign-bot/countersign/adapters/intake"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/refuse"
)

// request is an agent's request, read whole. The action and the upstream request are both made from it.
type request struct {
	method string
	url    *url.URL
	header http.Header
	// body is as it was sent, and content is that without its compression.
	body, content []byte
	// opaque says that content is still in an encoding that the gate can't undo.
	opaque  bool
	gzipped bool
	git     gitCall
	mcp     *mcpMessage
	// claim stands for the placeholders in header.
	claim     credential.Claim
	websocket bool
}

var errTooLarge = &refusal{Status: http.StatusRequestEntityTooLarge, Code: refuse.CodeTooLarge,
	Detail: "The body is over 1 MiB, as sent or once uncompressed, which is too large to review. Nothing was sent. Split it into smaller requests."}

// capture fills in request.git even when it fails.
func capture(w http.ResponseWriter, r *http.Request, to origin, ticket *intake.Ticket) (req request, err error) {
	req.method, req.header, req.websocket = r.Method, endToEnd(r.Header), opensSocket(r)
	if req.url, err = targetOf(r, to); err != nil {
		return req, err
	}
	req.body, err = readBody(r, ticket.Meter(w, r, bodyTimeout))
	if req.content = req.body; err == nil {
		err = ticket.AwaitWork(r.Context(), req.size())
	}
	if err == nil {
		err = req.uncompress()
	}
	req.git = gitCallOf(r, req.content)
	return req, err
}

// size is how large the body is once uncompressed, at most.
func (req request) size() int {
	const bestRatio = 1032 // Of deflate.
	if req.header.Get("Content-Encoding") != "" {
		return min(len(req.body)*bestRatio, action.MaxBytes)
	}
	return len(req.body)
}

func readBody(r *http.Request, metered io.Reader) ([]byte, error) {
	if r.ContentLength == 0 {
		return nil, nil
	} else if r.ContentLength > action.MaxBytes {
		return nil, errTooLarge
	}
	body, err := io.ReadAll(io.LimitReader(metered, action.MaxBytes+1))
	switch _, refused := errors.AsType[*refuse.Error](err); {
	case refused:
		return nil, err
	case err != nil:
		return nil, malformed("The body broke off, or took over a minute to arrive. Nothing was sent.")
	case len(body) > action.MaxBytes:
		return body, errTooLarge
	case len(r.Trailer) > 0:
		return body, malformed("The gate carries no request trailers. Send them as headers.")
	}
	return body, nil
}

// uncompress lets rules and people read a gzip body. What goes upstream stays compressed.
func (req *request) uncompress() (err error) {
	switch encoding := strings.ToLower(req.header.Get("Content-Encoding")); {
	case len(req.body) == 0 || encoding == "" || encoding == "identity":
		return nil
	case encoding != "gzip" && encoding != "x-gzip":
		req.opaque = true
		return nil
	}
	if req.content, err = gunzip(req.body); errors.Is(err, errTooLarge) {
		return err
	} else if err != nil {
		return malformed("The body is not the single gzip stream that Content-Encoding says it is. Compress it in one piece, or send it plain.")
	}
	req.gzipped = true
	return nil
}

func gunzip(body []byte) ([]byte, error) {
	rest := bytes.NewReader(body)
	reader, err := gzip.NewReader(rest)
	if err != nil {
		return nil, err
	}
	reader.Multistream(false)
	content, err := io.ReadAll(io.LimitReader(reader, action.MaxBytes+1))
	switch {
	case len(content) > action.MaxBytes:
		return nil, errTooLarge
	case err == nil && rest.Len() > 0:
		return nil, errors.New("more follows the stream, which only some servers would read")
	}
	return content, err
}

// gzipDigest ties an approval to the compressed bytes too. It is keyed, since it is stored and the body may hold a secret.
func gzipDigest(key, body []byte) string {
	digest := hmac.New(sha256.New, key)
	// Bytes 4 to 7 hold the time of compression, which changes with each retry.
	digest.Write(slices.Concat(body[:4], body[8:]))
	return hex.EncodeToString(digest.Sum(nil))
}

func (req request) action(digestKey []byte) action.Action {
	a := action.Action{Kind: action.HTTP, Method: req.method, URL: req.url.String(), Headers: steadyHeaders(req.header), ExactBody: true}
	a.Credentials, a.WebSocket = req.claim.Names(), req.websocket
	if req.opaque || !utf8.Valid(req.content) || bytes.IndexByte(req.content, 0) >= 0 {
		a.Body, a.BodyEncoding = base64.StdEncoding.EncodeToString(req.content), "base64"
	} else {
		a.Body = string(req.content)
	}
	if req.gzipped {
		a.Headers[ourPrefix+"gzip-digest"] = gzipDigest(digestKey, req.body)
	}
	if req.git.updates != "" {
		a.Headers[ourPrefix+"git-updates"] = req.git.updates
	}
	return a
}
