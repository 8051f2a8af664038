package webhook

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/intake"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/attachment"
	"github.com/countersign-bot/countersign/review/refuse"
)

const (
	maxBody = 1 << 20
	// maxLargeBody has room for an edit's two texts at their limit, with every byte escaped, or for 10 MiB of attachments in base64.
	maxLargeBody = 16 << 20
	maxDepth     = 200
)

// readBody reads a request's body, whatever its Content-Type claims: only the Authorization header
// authenticates, so a form on another site gains nothing by that.
func readBody(x *exchange, limit int64) ([]byte, error) {
	if x.r.ContentLength > limit {
		return nil, bodyTooLarge(limit)
	}
	source := x.r.Body
	if !x.inProcess {
		source = x.ticket.Meter(x.w, x.r, intake.TransferTime)
	}
	body, err := io.ReadAll(http.MaxBytesReader(x.w, source, limit))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, bodyTooLarge(limit)
	} else if refusal, ok := errors.AsType[*refuse.Error](err); ok {
		return nil, refusal
	} else if err != nil {
		return nil, refuse.With(refuse.CodeInvalidJSON, "The body did not arrive whole within %s. Send it again.", intake.TransferTime)
	}
	return bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF"))), nil
}

func bodyTooLarge(limit int64) error {
	if limit < maxBody {
		return refuse.With(refuse.CodeTooLarge, "The body is larger than this route's limit of %d KiB. Send less.", limit>>10)
	}
	advice := "Send less."
	if limit == maxLargeBody {
		advice = fmt.Sprintf("Send less: any attachments may have %d MiB in all, before base64.", attachment.MaxBytes>>20)
	}
	return refuse.With(refuse.CodeTooLarge, "The body is larger than this route's limit of %d MiB. %s", limit>>20, advice)
}

// decode parses a body strictly, and once unless it is refused.
func decode[T any](body []byte, into *T) error {
	if len(body) == 0 {
		return refuse.With(refuse.CodeInvalidJSON, "The body is empty. Send a JSON object.")
	}
	if refusal, ok := errors.AsType[*refuse.Error](intake.CheckShape(body)); ok {
		return refusal
	}
	err := json.Unmarshal(body, into, json.RejectUnknownMembers(true))
	if err == nil {
		return nil
	}
	// What is not JSON at all says so, even where a wrong field comes before the break.
	if err := checkSyntax(body); err != nil {
		return err
	}
	wrong, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return refuse.With(refuse.CodeInvalidJSON, "The body is not valid JSON.")
	}
	field := fieldName(wrong.JSONPointer)
	if errors.Is(err, json.ErrUnknownName) {
		return unknownField(field, fieldsOf(wrong.GoType))
	}
	if field == "" {
		return refuse.With(refuse.CodeInvalidRequest, "The body must be a JSON object.")
	}
	return wrongShape(field, wrong.GoType)
}

func unknownField(field string, known []string) error {
	return refuse.With(refuse.CodeInvalidRequest, "Unknown field %.120q. The fields here are: %s.", field, strings.Join(known, ", "))
}

func wrongShape(field string, want reflect.Type) error {
	return refuse.With(refuse.CodeInvalidRequest, "The field %.120q must be %s.", field, shapeOf(want))
}

func checkSyntax(body []byte) error {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(body))
	for {
		if _, err := decoder.ReadToken(); err != nil {
			return syntaxRefusal(err)
		}
		switch depth := decoder.StackDepth(); {
		case depth > maxDepth:
			return refuse.With(refuse.CodeInvalidRequest, "The body is nested more than %d levels deep. Flatten it.", maxDepth)
		case depth == 0 && decoder.InputOffset() < int64(len(body)):
			return refuse.With(refuse.CodeInvalidJSON, "The body goes on after its JSON value, at byte %d. Send one object alone.", decoder.InputOffset())
		case depth == 0:
			return nil
		}
	}
}

func syntaxRefusal(err error) error {
	broken, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !ok, errors.Is(err, io.ErrUnexpectedEOF):
		return refuse.With(refuse.CodeInvalidJSON, "The body ends before its JSON does. Close every string and bracket.")
	case errors.Is(err, jsontext.ErrDuplicateName):
		return refuse.With(refuse.CodeInvalidJSON, "The key %.120q is a duplicate. Send it once.", fieldName(broken.JSONPointer))
	}
	return refuse.With(refuse.CodeInvalidJSON, "The body is not valid JSON at byte %d: %v. Send one JSON object, in UTF-8.", broken.ByteOffset, broken.Err)
}

func fieldName(pointer jsontext.Pointer) string {
	return strings.Join(slices.Collect(pointer.Tokens()), ".")
}

func fieldsOf(t reflect.Type) []string {
	var names []string
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			names = append(names, name)
		}
	}
	return names
}

func shapeOf(t reflect.Type) string {
	switch t {
	case reflect.TypeFor[client.Base64]():
		return "a string in standard base64, with its padding"
	case reflect.TypeFor[client.Values]():
		return "an object with a value for each field"
	}
	switch t.Kind() {
	case reflect.Pointer:
		return shapeOf(t.Elem())
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Int:
		return "a whole number"
	case reflect.Slice:
		return "a list, of which each item is " + shapeOf(t.Elem())
	case reflect.Map:
		return "an object, of which each value is " + shapeOf(t.Elem())
	default:
		return "an object with any of the fields " + strings.Join(fieldsOf(t), ", ")
	}
}
