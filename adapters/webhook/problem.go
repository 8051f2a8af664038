package webhook

import (
	"errors"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/countersign-bot/countersign/adapters/httpstatus"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/refuse"
)

const (
	problemType          = "application/problem+json"
	codeMethodNotAllowed = refuse.Code(client.CodeMethodNotAllowed)
)

// problem is a refusal in the form that huma sends.
type problem struct{ client.Problem }

func newProblem(refusal *refuse.Error) *problem {
	status := httpstatus.Of(refusal.Code)
	return &problem{client.Problem{
		Type: "about:blank", Title: http.StatusText(status), Status: status, Code: string(refusal.Code),
		Detail: refusal.Detail, Sent: refusal.Sent, Offered: refusal.Offered, Fields: refusal.Fields, RetryAfter: refusal.RetryAfter,
	}}
}

func (p *problem) GetStatus() int { return p.Status }

func (*problem) ContentType(string) string { return problemType }

func (p *problem) GetHeaders() http.Header {
	switch p.Status {
	case http.StatusUnauthorized:
		return http.Header{"Www-Authenticate": {`Bearer realm="countersign"`}}
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		seconds := math.Ceil(max(p.RetryAfter, time.Second).Seconds())
		return http.Header{"Retry-After": {strconv.Itoa(int(seconds))}}
	}
	return nil
}

func (p *problem) write(w http.ResponseWriter) {
	maps.Copy(w.Header(), p.GetHeaders())
	w.Header().Set("Content-Type", problemType)
	w.WriteHeader(p.Status)
	_ = Encode(w, p) // Only a caller who has left can make this fail.
}

// explain turns err into what the caller may see, and logs what the caller may not. The log names
// the route's pattern, because a path can hold a secret.
func (a *API) explain(r *http.Request, err error) *problem {
	refusal := refuse.From(err)
	if _, meant := errors.AsType[*refuse.Error](err); !meant && r.Context().Err() == nil {
		a.log.ErrorContext(r.Context(), "API request failed", "route", r.Pattern, "error", err)
	}
	return newProblem(refusal)
}

// rewordParameters gives huma's own refusals, which are all about parameters, the API's form.
func rewordParameters(ctx huma.Context, _ string, body any) (any, error) {
	model, ok := body.(*huma.ErrorModel)
	if !ok || len(model.Errors) == 0 {
		return body, nil
	}
	var known []string
	for _, parameter := range ctx.Operation().Parameters {
		if parameter.In == "query" {
			known = append(known, parameter.Name)
		}
	}
	takes := "none"
	if len(known) > 0 {
		takes = strings.Join(known, ", ")
	}
	first := model.Errors[0]
	in, name, _ := strings.Cut(first.Location, ".")
	if in == "path" || slices.Contains(known, name) {
		return newProblem(refuse.With(refuse.CodeInvalidRequest, "The parameter %s is not valid: %s.", name, first.Message)), nil
	}
	return newProblem(refuse.With(refuse.CodeInvalidRequest, "Unknown query parameter %.80q. This route takes: %s.", name, takes)), nil
}

// noRoute answers for every request that no route takes.
func (a *API) noRoute(w http.ResponseWriter, r *http.Request) {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		if _, pattern := a.mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "/" {
			allowed = append(allowed, method)
		}
	}
	if len(allowed) == 0 {
		newProblem(refuse.With(refuse.CodeNotFound, "There is no such route. /api/openapi.json lists them all.")).write(w)
		return
	}
	methods := strings.Join(allowed, ", ")
	w.Header().Set("Allow", methods)
	newProblem(refuse.With(codeMethodNotAllowed, "This route does not take %.20s. Use %s.", r.Method, methods)).write(w)
}
