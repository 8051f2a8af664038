package mcp

import (
	"context"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// tool is one of the server's tools.
type tool struct {
	name, title, description string
	// feature is the name under which the operator can withhold it.
	feature  string
	readOnly bool
	// hidden are fields of the input that have no use in this tool, and required those that it can't do without.
	hidden, required []string
	// action is the field of the input that holds an action, or its content.
	action string
	// takesUnknown passes over fields that the schema does not have.
	takesUnknown bool
	implementation
}

type implementation struct {
	// output is nil for a tool whose result is text alone.
	input, output reflect.Type
	call          func(context.Context, *client.Client, *sdk.CallToolRequest) (*sdk.CallToolResult, error)
}

// structured implements a tool by a function from its arguments to its result.
func structured[In, Out any](run func(context.Context, *client.Client, In) (*Out, error)) implementation {
	return implementation{
		input: reflect.TypeFor[In](), output: reflect.TypeFor[Out](),
		call: func(ctx context.Context, api *client.Client, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			var in In
			if err := decode(req.Params.Arguments, &in); err != nil {
				return nil, err
			}
			out, err := run(ctx, api, in)
			if err != nil {
				return nil, err
			}
			data, err := json.Marshal(out, json.Deterministic(true))
			result := textResult(data)
			result.StructuredContent = stdjson.RawMessage(data)
			return result, err
		},
	}
}

func textResult(text []byte) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: string(text)}}}
}

// decode reads mended arguments. The SDK's own decoding would round large numbers, and refuse in words of its own.
func decode[In any](arguments []byte, into *In) error {
	err := json.Unmarshal(arguments, into)
	wrong, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	path := strings.Join(slices.Collect(wrong.JSONPointer.Tokens()), ".")
	if wrong.GoType == reflect.TypeFor[client.Base64]() {
		return invalid("The field %.120q must be a string in standard base64, with its padding.", path)
	}
	return invalid("The field %.120q has a value that it can't take: %v.", path, wrong.Err)
}

func (t tool) describe() *sdk.Tool {
	described := &sdk.Tool{
		Name: t.name, Title: t.title, Description: t.description, InputSchema: inputSchema(t),
		Annotations: &sdk.ToolAnnotations{ReadOnlyHint: t.readOnly, DestructiveHint: new(false), OpenWorldHint: new(false)},
	}
	if t.output != nil {
		described.OutputSchema = schemaOf(t.output, false)
	}
	return described
}

func (t tool) handler(callerOf func(context.Context) caller) sdk.ToolHandler {
	schema := t.argumentSchema()
	return func(ctx context.Context, req *sdk.CallToolRequest) (result *sdk.CallToolResult, err error) {
		// The SDK calls this on a goroutine of its own, where a panic would end the whole server.
		defer func() {
			if cause := recover(); cause != nil {
				slog.Error("an MCP tool panicked", "tool", t.name, "cause", cause, "stack", string(debug.Stack()))
				result, err = errorResult(errors.New("the tool failed, and the server's log has the cause"))
			}
		}()
		if req.Params.Arguments, err = t.mend(schema, jsontext.Value(req.Params.Arguments)); err != nil {
			return errorResult(err)
		}
		c := callerOf(ctx)
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(c.connected, cancel)()
		if result, err = t.call(ctx, c.api, req); err != nil {
			return errorResult(err)
		}
		return result, nil
	}
}

// errorResult gives the model the problem document as text. As structured content, clients would
// hold it to the tool's output schema.
func errorResult(err error) (*sdk.CallToolResult, error) {
	problem := problemOf(err)
	data, err := json.Marshal(struct {
		*client.Problem
		RetryAfter float64 `json:"retry_after_seconds,omitzero"`
	}{problem, math.Ceil(problem.RetryAfter.Seconds())}, jsontext.AllowInvalidUTF8(true))
	result := textResult(data)
	result.IsError = true
	return result, err
}

func problemOf(err error) *client.Problem {
	if problem, ok := errors.AsType[*client.Problem](err); ok && problem.Code != "" {
		return problem
	}
	return refusal(http.StatusServiceUnavailable, client.CodeUnavailable, "This is no answer from a person: %v", err)
}

func refusal(status int, code, format string, args ...any) *client.Problem {
	return &client.Problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Code: code, Detail: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) *client.Problem {
	return refusal(http.StatusUnprocessableEntity, client.CodeInvalidRequest, format, args...)
}
