package gate

import (
	"bytes"
	"encoding/base64"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/countersign-bot/countersign/adapters/gate/credential"
	"github.com/countersign-bot/countersign/adapters/intake"
	"github.com/countersign-bot/countersign/review/action"
)

// request is an agent's request. The action and the upstream request are both made from it.
type request struct {
	method string
	url    *url.URL
	header http.Header
	// body is as it was sent, and content is that without its compression.
	body, content []byte
	// large takes the place of both for a body over action.MaxBytes.
	large *largeBody
	// opaque says that content is still in an encoding that the gate can't undo.
	opaque  bool
	gzipped bool
	git     gitCall
	mcp     *mcpMessage
	// claim stands for the placeholders in header.
	claim     credential.Claim
	websocket bool
}

// capture fills in request.git even when it fails. Of a large body it reads no more than the start.
func capture(w http.ResponseWriter, r *http.Request, to origin, ticket *intake.Ticket) (req request, err error) {
	req.method, req.header, req.websocket = r.Method, endToEnd(r.Header), opensSocket(r)
	if req.url, err = targetOf(r, to); err != nil {
		return req, err
	}
	req.git = gitCallOf(r, nil)
	if len(r.Trailer) > 0 {
		return req, errTrailers
	}
	// A body that is known to be large may be refused before it is sent. But a push starts with what it changes.
	if r.ContentLength != 0 && (r.ContentLength <= action.MaxBytes || req.git.service == gitPush) {
		req.body, err = io.ReadAll(io.LimitReader(ticket.Meter(w, r, bodyTimeout), action.MaxBytes+1))
	}
	large := max(r.ContentLength, int64(len(req.body))) > action.MaxBytes
	if req.content = req.body; err == nil {
		err = ticket.AwaitWork(r.Context(), req.size())
	}
	if err == nil && (large || len(req.body) > 0) {
		err = req.uncompress(large)
	}
	if req.git = gitCallOf(r, req.content); err == nil && (large || len(req.content) > action.MaxBytes) {
		req.large, req.body, req.content = newLargeBody(r, req.body), nil, nil
	}
	return req, err
}

// size is how much of the body is in memory once it is uncompressed, at most.
func (req request) size() int {
	const bestRatio = 1032 // Of deflate.
	if req.header.Get("Content-Encoding") != "" {
		return min(len(req.body)*bestRatio, action.MaxBytes)
	}
	return len(req.body)
}

// uncompress lets rules and people read a gzip body, or the start of a large one. What goes upstream stays compressed.
func (req *request) uncompress(onlyStart bool) (err error) {
	switch strings.ToLower(req.header.Get("Content-Encoding")) {
	case "", "identity":
	case "gzip", "x-gzip":
		req.gzipped = true
		if req.content, err = io.ReadAll(io.LimitReader(newGunzipper(bytes.NewReader(req.body)), action.MaxBytes+1)); !onlyStart {
			return err
		}
	default:
		req.opaque = true
	}
	return nil
}

func gzipDigest(key, body []byte) string {
	digest, _ := gzipDigestOf(key, bytes.NewReader(body)) // It was read as gzip, so it has a header.
	return digest
}

func (req request) action(digestKey []byte) action.Action {
	a := action.Action{Kind: action.HTTP, Method: req.method, URL: req.url.String(), Headers: steadyHeaders(req.header), ExactBody: true}
	a.Credentials, a.WebSocket = req.claim.Names(), req.websocket
	switch {
	case req.large != nil:
		a.LargeBody = new(req.large.found)
	case req.opaque || action.IsBinary(req.content):
		a.Body, a.BodyEncoding = base64.StdEncoding.EncodeToString(req.content), "base64"
	default:
		a.Body = string(req.content)
	}
	if req.gzipped && req.large != nil {
		a.Headers[ourPrefix+"gzip-digest"] = req.large.gzipDigest
	} else if req.gzipped {
		a.Headers[ourPrefix+"gzip-digest"] = gzipDigest(digestKey, req.body)
	}
	if req.git.updates != "" {
		a.Headers[ourPrefix+"git-updates"] = req.git.updates
	}
	return a
}
