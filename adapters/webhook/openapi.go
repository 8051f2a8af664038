package webhook

import (
	"cmp"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

const bearerScheme = "bearer"

func (a *API) newDocument() *huma.OpenAPI {
	return &huma.OpenAPI{
		Info: &huma.Info{
			Title: "Countersign", Version: a.version,
			Description: "Agents ask, people decide. Lengths count Unicode code points, times are RFC 3339 in UTC, " +
				"and durations are written like 90s or 24h.",
		},
		Servers: []*huma.Server{{URL: cmp.Or(a.engine.URLs().Base, "/")}},
		Components: &huma.Components{SecuritySchemes: map[string]*huma.SecurityScheme{
			bearerScheme: {Type: "http", Scheme: "bearer", Description: "An agent's key or a person's token."},
		}},
	}
}

func (a *API) content(mediaType string, t reflect.Type) map[string]*huma.MediaType {
	return map[string]*huma.MediaType{mediaType: {Schema: a.huma.OpenAPI().Components.Schemas.Schema(t, true, "")}}
}

func (a *API) refusals() map[string]*huma.Response {
	return map[string]*huma.Response{"default": {
		Description: "A refusal. Its code is stable, and its detail names the cause and the fix.",
		Headers: map[string]*huma.Param{
			"Retry-After": {Description: "With 429 and 503: the seconds to wait.", Schema: &huma.Schema{Type: huma.TypeInteger}},
		},
		Content: a.content(problemType, reflect.TypeFor[client.Problem]()),
	}}
}

// documentBody describes a body that huma does not read.
func (a *API) documentBody(op huma.Operation, t reflect.Type, required bool) {
	item := a.huma.OpenAPI().Paths[op.Path]
	registered := map[string]*huma.Operation{http.MethodPost: item.Post, http.MethodPut: item.Put, http.MethodPatch: item.Patch}[op.Method]
	registered.RequestBody = &huma.RequestBody{Required: required, Content: a.content("application/json", t)}
}

// finishDocument corrects what huma assumes: its own errors are never sent, nor is null for a list,
// and an enum that may be null has to list it.
func (a *API) finishDocument() {
	schemas := a.huma.OpenAPI().Components.Schemas.Map()
	delete(schemas, "ErrorModel")
	delete(schemas, "ErrorDetail")
	a.documentAccounts(schemas)
	for _, schema := range schemas {
		for _, property := range schema.Properties {
			switch {
			case property.Type == huma.TypeArray:
				property.Nullable = false
			case property.Nullable && len(property.Enum) > 0:
				property.Enum = append(property.Enum, nil)
			}
		}
	}
}
