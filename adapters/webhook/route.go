package webhook

import (
	"cmp"
	"context"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/countersign-bot/countersign/adapters/intake"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
)

// none stands for the parameters, body or reply that a route doesn't have.
type none struct{}

// route describes one operation under /api/v1.
type route struct {
	// pattern is the method and the path, as in "GET /reviews/{id}".
	pattern     string
	id, summary string
	// who may call it. The engine enforces this.
	who string
	// status is that of success, by default 200, or 204 without a reply.
	status       int
	bodyLimit    int64
	optionalBody bool
	// readsReview says that the call starts by reading the review {id}, which is then loaded with the credential.
	readsReview bool
}

// Who may call a route.
const (
	// anyone marks a route that takes no credential. It lies outside /api/v1.
	anyone       = "Open to all."
	agents       = "Takes an agent's key."
	harness      = "Takes a harness key."
	people       = "Takes a person's token."
	admins       = "Takes an admin's token."
	ownAndPeople = "Takes an agent's key, for its own records, or a person's token."
)

// exchange is an authenticated request.
type exchange struct {
	actor identity.Actor
	w     http.ResponseWriter
	r     *http.Request

	ticket *intake.Ticket
	// inProcess marks a call that another adapter makes, under the ticket of its own request.
	inProcess bool
	// parked marks a wait that outlives its handler, and closes the ticket itself.
	parked bool
}

type exchangeKey struct{}

type handler[Params, Body, Reply any] func(ctx context.Context, actor identity.Actor, params *Params, body *Body) (*Reply, error)

type output[Reply any] struct{ Body *Reply }

// handle registers a route. huma routes, reads the parameters and writes the reply and the OpenAPI
// document. The body is read here instead: huma's reader is lenient, parses twice, and would check
// content before the engine could.
func handle[Params, Body, Reply any](a *API, rt route, serve handler[Params, Body, Reply]) {
	op, run := a.operation(rt), runner(a, rt, serve)
	if isNone[Reply]() {
		huma.Register(a.huma, op, func(ctx context.Context, params *Params) (*none, error) {
			_, err := run(ctx, params)
			return nil, err
		})
	} else {
		huma.Register(a.huma, op, func(ctx context.Context, params *Params) (*output[Reply], error) {
			reply, err := run(ctx, params)
			return &output[Reply]{Body: reply}, err
		})
	}
	if !isNone[Body]() {
		a.documentBody(op, reflect.TypeFor[Body](), !rt.optionalBody)
	}
}

// runner receives a route's request, and serves it under its ticket.
func runner[Params, Body, Reply any](a *API, rt route, serve handler[Params, Body, Reply]) func(context.Context, *Params) (*Reply, error) {
	return func(ctx context.Context, params *Params) (*Reply, error) {
		x := ctx.Value(exchangeKey{}).(*exchange)
		// A call in process has no connection, and so no deadline.
		defer func() { _ = http.NewResponseController(x.w).SetWriteDeadline(time.Now().Add(intake.TransferTime)) }()
		actor, ticket := x.actor, x.ticket // A parked wait must not hold on to the exchange.
		var body Body
		if err := receive(x, rt, &body); err != nil {
			ticket.EndWork()
			return nil, a.explain(x.r, err)
		}
		reply, err := serveOrPark(ctx, a, x, func(ctx context.Context) (*Reply, error) {
			defer ticket.EndWork()
			return serve(ticket.Attach(ctx), actor, params, &body)
		})
		if err != nil {
			return nil, a.explain(x.r, err)
		}
		return reply, nil
	}
}

func isNone[T any]() bool { return reflect.TypeFor[T]() == reflect.TypeFor[none]() }

// receive reads the body, waits for the request's turn and decodes the body.
func receive[Body any](x *exchange, rt route, into *Body) (err error) {
	var body []byte
	if !isNone[Body]() {
		if body, err = readBody(x, cmp.Or(rt.bodyLimit, maxBody)); err != nil {
			return err
		}
	}
	// A route for large bodies replies with about as much as it was sent. Any other may reply with a large record.
	if x.actor.Key != nil && rt.bodyLimit != maxLargeBody {
		if err := x.ticket.AwaitReply(x.r.Context()); err != nil {
			return err
		}
	}
	if isNone[Body]() || len(body) == 0 && rt.optionalBody {
		return nil
	}
	if err := x.ticket.AwaitWork(x.r.Context(), len(body)); err != nil {
		return err
	}
	return decode(body, into)
}

func (a *API) operation(rt route) huma.Operation {
	method, path, _ := strings.Cut(rt.pattern, " ")
	tag, _, _ := strings.Cut(path[1:], "/")
	op := huma.Operation{
		Method: method, Path: "/api/v1" + path, OperationID: rt.id, Summary: rt.summary, Description: rt.who,
		Tags: []string{tag}, DefaultStatus: rt.status, Responses: a.refusals(),
		Security:    []map[string][]string{{bearerScheme: {}}},
		Middlewares: huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) { a.authenticate(ctx, rt, next) }},

		RejectUnknownQueryParameters: true,
	}
	if rt.who == anyone {
		op.Path, op.Security, op.Middlewares = "/api"+path, nil, huma.Middlewares{a.admitStranger}
	}
	return op
}

// admitStranger has all who come without a credential share one caller's part of the node.
func (a *API) admitStranger(ctx huma.Context, next func(huma.Context)) {
	r, w := humago.Unwrap(ctx)
	x := &exchange{w: w, r: r, ticket: a.capacity.Open("/strangers")}
	defer x.ticket.Close()
	next(huma.WithValue(ctx, exchangeKey{}, x))
}

// authenticate comes before anything else is read, so that a stranger can't make the server parse.
func (a *API) authenticate(ctx huma.Context, rt route, next func(huma.Context)) {
	r, w := humago.Unwrap(ctx)
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if secret = strings.TrimSpace(secret); secret == "" || !strings.EqualFold(scheme, "Bearer") {
		newProblem(refuse.With(refuse.CodeUnauthorized, "Send an agent's key or a person's token as `Authorization: Bearer SECRET`.")).write(w)
		return
	}
	var reviewID string
	if rt.readsReview {
		reviewID = ctx.Param("id")
	}
	ctx = huma.WithContext(ctx, a.engine.ForRequest(ctx.Context(), reviewID))
	actor, err := a.engine.Identity().Authenticate(ctx.Context(), secret)
	if err != nil {
		a.explain(r, err).write(w)
		return
	}
	x := &exchange{actor: actor, w: w, r: r, ticket: intake.TicketOf(r.Context())}
	if x.inProcess = x.ticket != nil; !x.inProcess {
		x.ticket = a.capacity.Open(callerName(actor))
		defer func() {
			if !x.parked {
				x.ticket.Close()
			}
		}()
	}
	next(huma.WithValue(ctx, exchangeKey{}, x))
}

// callerName keeps a person apart from an agent of the same name.
func callerName(actor identity.Actor) string {
	if actor.Key == nil {
		return "person/" + actor.Name()
	}
	return actor.Name()
}
