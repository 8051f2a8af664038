package mcp

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/adapters/intake"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

type callerKey struct{}

// Handler serves streamable HTTP. It keeps no sessions, so any node can answer any request. Each
// call goes to api, in process, under the key that the caller sent.
func Handler(api http.Handler, o Options) http.Handler {
	server := newServer(o, func(ctx context.Context) caller {
		c, _ := ctx.Value(callerKey{}).(caller)
		return c
	})
	server.AddReceivingMiddleware(ownTurn)
	streamable := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{
		Stateless:           true,
		MaxRequestBodyBytes: maxRequestBytes,
		// The SDK's check against DNS rebinding would refuse a reverse proxy on this machine. checkOrigin stands in its place.
		DisableLocalhostProtection: true,
	})
	capacity := cmp.Or(o.Capacity, intake.NewCapacity())
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		stream := intake.Stream{ResponseWriter: w, Stall: intake.TransferTime}
		defer stream.Extend()
		if problem := checkOrigin(r, o.PublicURL); problem != nil {
			writeProblem(stream, problem)
			return
		}
		scheme, key, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") {
			key = ""
		}
		c := caller{api: client.New("http://"+cmp.Or(r.Host, "localhost"), key), connected: r.Context()}
		c.api.HTTP = &http.Client{Transport: inProcess{api: api, remoteAddr: r.RemoteAddr}}
		agent, err := admit(r.Context(), c.api)
		if err != nil {
			writeProblem(stream, problemOf(err))
			return
		}
		ticket := capacity.Open(agent)
		defer ticket.Close()
		body, err := receive(ticket, w, r)
		if err != nil {
			ticket.EndWork()
			writeProblem(stream, bodyProblem(err))
			return
		}
		r = r.WithContext(context.WithValue(ticket.Attach(r.Context()), callerKey{}, c))
		r.Body = body
		streamable.ServeHTTP(replying{stream, ticket}, r)
	})
}

// ownTurn gives each message its own turn to reply, so that a batch holds none for its calls that wait or have been answered.
func ownTurn(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
		call := intake.TicketOf(ctx).StartCall()
		defer call.EndCall()
		return next(call.Attach(ctx), method, req)
	}
}

// replying ends a request's turn to work when its reply starts, so that a slow reader does not keep it.
// The SDK writes each call's reply in one piece, which ends that call's turn to reply.
type replying struct {
	intake.Stream
	ticket *intake.Ticket
}

func (r replying) Write(p []byte) (int, error) {
	r.ticket.EndWork()
	sent := r.ticket.Sending()
	defer sent()
	return r.Stream.Write(p)
}

func writeProblem(w http.ResponseWriter, problem *client.Problem) {
	w.Header().Set("Content-Type", "application/problem+json")
	if problem.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	if problem.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(problem.RetryAfter.Seconds()))))
	}
	w.WriteHeader(problem.Status)
	_ = json.MarshalWrite(w, problem) // Only a caller that has gone makes this fail.
}

// inProcess carries requests to a handler with no network between.
type inProcess struct {
	api        http.Handler
	remoteAddr string
}

func (p inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	served := r.Clone(r.Context())
	served.RemoteAddr, served.RequestURI = p.remoteAddr, r.URL.RequestURI()
	if served.Body == nil {
		served.Body = http.NoBody
	}
	reply := &bufferedReply{header: http.Header{}, status: http.StatusOK}
	p.api.ServeHTTP(reply, served)
	// A reply that was written in full is delivered even so: it may hold a permit.
	if err := r.Context().Err(); err != nil && (reply.status != http.StatusOK || reply.Len() == 0) {
		return nil, err
	}
	return &http.Response{StatusCode: reply.status, Header: reply.header, Body: io.NopCloser(&reply.Buffer), Request: r}, nil
}

type bufferedReply struct {
	bytes.Buffer
	header http.Header
	status int
}

func (b *bufferedReply) Header() http.Header { return b.header }

func (b *bufferedReply) WriteHeader(status int) { b.status = status }
