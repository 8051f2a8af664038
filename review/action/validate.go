package action

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxBytes is the limit of each text field, and of all headers or all properties together.
const MaxBytes = 1 << 20

const (
	maxNameBytes = 4096
	maxEntries   = 1000
	maxNeeds     = 100
)

// InvalidError says which field of an action is wrong. Problem reads on from the field's name.
type InvalidError struct {
	Field, Problem string
	TooLarge       bool
}

func (e *InvalidError) Error() string { return e.Field + " " + e.Problem }

func invalid(field, format string, args ...any) error {
	return &InvalidError{Field: field, Problem: fmt.Sprintf(format, args...)}
}

func tooLarge(field string, size, limit int, unit string) error {
	return &InvalidError{Field: field, TooLarge: true,
		Problem: fmt.Sprintf("has %d %s, and the limit is %d: split the action into smaller ones", size, unit, limit)}
}

// Validate returns an *InvalidError for the first field that is wrong.
func (a Action) Validate() error {
	if !slices.Contains([]Kind{Shell, HTTP, Tool, Edit}, a.Kind) {
		return invalid("kind", "must be shell, http, tool or edit")
	}
	for _, f := range a.fields() {
		if err := f.check(a.Kind); err != nil {
			return err
		}
	}
	if err := cmp.Or(checkNeeds(a.Needs), a.checkCredentials(), a.Disk.check(a.Kind), a.LargeBody.check(a), checkBoundFiles(a.BoundFiles, a.Kind)); err != nil {
		return err
	}
	switch a.Kind {
	case HTTP:
		return a.checkRequest()
	case Tool:
		if err := a.checkRemoteCall(); err != nil {
			return err
		}
		if len(a.Input) == 0 {
			return nil
		}
		if _, err := inspectJSON(a.Input); err != nil {
			return invalid("input", "must be one JSON value in UTF-8, with no duplicate keys and at most %d levels deep: %v", maxDepth, err)
		}
	}
	return nil
}

// field is one field of an action, and what is asked of it.
type field struct {
	name     string
	kinds    []Kind // nil for every kind
	text     string
	entries  map[string]string
	flag     bool
	limit    int
	required bool
	// noNUL marks text that goes to the operating system, which would stop reading at a NUL.
	noNUL bool
}

func (a Action) fields() []field {
	shell, http, tool, edit := []Kind{Shell}, []Kind{HTTP}, []Kind{Tool}, []Kind{Edit}
	request := []Kind{HTTP, Tool}
	bodyLimit := MaxBytes
	if a.BodyEncoding != "" {
		bodyLimit = base64.StdEncoding.EncodedLen(MaxBytes)
	}
	return []field{
		{name: "command", kinds: shell, text: a.Command, limit: MaxBytes, required: true, noNUL: true},
		{name: "cwd", kinds: []Kind{Shell, Tool, Edit}, text: a.Cwd, limit: maxNameBytes, noNUL: true},
		{name: "method", kinds: request, text: a.Method, limit: 64, required: a.Kind == HTTP},
		{name: "url", kinds: request, text: a.URL, limit: MaxBytes, required: a.Kind == HTTP},
		{name: "headers", kinds: request, entries: a.Headers, limit: MaxBytes},
		{name: "body", kinds: http, text: a.Body, limit: bodyLimit},
		{name: "body_encoding", kinds: http, text: a.BodyEncoding, limit: maxNameBytes},
		{name: "exact_body", kinds: http, flag: a.ExactBody},
		{name: "credentials", kinds: request, text: strings.Join(a.Credentials, " "), limit: maxNameBytes},
		{name: "websocket", kinds: http, flag: a.WebSocket},
		{name: "tool", kinds: tool, text: a.Tool, limit: maxNameBytes, required: true, noNUL: true},
		{name: "input", kinds: tool, text: string(a.Input), limit: MaxBytes},
		{name: "server", kinds: tool, text: a.Server, limit: maxNameBytes, noNUL: true},
		{name: "read_only_hint", kinds: tool, flag: a.ReadOnlyHint},
		{name: "params", kinds: tool, text: string(a.Params), limit: MaxBytes},
		{name: "path", kinds: edit, text: a.Path, limit: maxNameBytes, required: true, noNUL: true},
		{name: "current", kinds: edit, text: a.Current, limit: MaxBytes},
		{name: "proposed", kinds: edit, text: a.Proposed, limit: MaxBytes},
		{name: "current_properties", kinds: edit, entries: a.CurrentProperties, limit: MaxBytes},
		{name: "proposed_properties", kinds: edit, entries: a.ProposedProperties, limit: MaxBytes},
		{name: "target_version", text: a.TargetVersion, limit: maxNameBytes},
		{name: "explanation", text: a.Explanation, limit: MaxBytes},
	}
}

func (f field) check(kind Kind) error {
	if f.kinds != nil && !slices.Contains(f.kinds, kind) {
		if f.text != "" || len(f.entries) > 0 || f.flag {
			return invalid(f.name, "does not belong to an action of kind %s: leave it out, or use kind %s", kind, f.kinds[0])
		}
		return nil
	}
	size, valid := len(f.text), utf8.ValidString(f.text)
	for name, value := range f.entries {
		size += len(name) + len(value)
		valid = valid && utf8.ValidString(name) && utf8.ValidString(value)
	}
	switch {
	case size > f.limit:
		return tooLarge(f.name, size, f.limit, "bytes")
	case len(f.entries) > maxEntries:
		return tooLarge(f.name, len(f.entries), maxEntries, "entries")
	case f.required && strings.TrimSpace(f.text) == "":
		return invalid(f.name, "is required for an action of kind %s", kind)
	case !valid && f.name == "body":
		return invalid(f.name, `is not UTF-8 text: send it in base64, with body_encoding "base64"`)
	case !valid:
		return invalid(f.name, "is not UTF-8 text: convert it first")
	case f.noNUL && strings.ContainsRune(f.text, 0):
		return invalid(f.name, "holds a NUL character: remove it")
	}
	return nil
}

func checkNeeds(needs []string) error {
	if len(needs) > maxNeeds {
		return tooLarge("needs", len(needs), maxNeeds, "entries")
	}
	for i, need := range needs {
		name, network := strings.CutPrefix(need, "network:")
		unreadable := strings.ContainsFunc(name, func(r rune) bool { return r == ' ' || r == utf8.RuneError || !unicode.IsPrint(r) })
		if need != "host" && (!network || name == "" || len(name) > 300 || unreadable) {
			return invalid("needs", `has an unknown need at position %d: use "host" or "network:NAME", as in "network:api.example.com"`, i+1)
		}
	}
	return nil
}

// checkRequest never repeats a value in its errors, since any of them may hold a secret.
func (a Action) checkRequest() error {
	if !httpToken(a.Method) {
		return invalid("method", "must be one word, such as GET or POST")
	}
	u, err := url.Parse(a.URL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return invalid("url", "must be a whole http or https URL, such as https://api.example.com/v1/refunds, with special characters percent-encoded")
	}
	seen := make(map[string]bool, len(a.Headers))
	for _, name := range slices.Sorted(maps.Keys(a.Headers)) {
		switch lower := strings.ToLower(name); {
		case !httpToken(name):
			return invalid("headers", "has a name that HTTP does not allow: use letters, digits and hyphens, without the colon")
		case seen[lower]:
			return invalid("headers", "names %.64s twice, in different letter case: join the values with a comma", lower)
		case strings.ContainsAny(a.Headers[name], "\r\n\x00"):
			return invalid("headers", "has a line break or NUL in the value of %.64s: remove it", lower)
		default:
			seen[lower] = true
		}
	}
	switch a.BodyEncoding {
	case "":
	case "base64":
		if _, err := base64.StdEncoding.Strict().DecodeString(a.Body); err != nil {
			return invalid("body", "is not standard base64, as body_encoding says it is: %v", err)
		}
	default:
		return invalid("body_encoding", `must be "base64", or left out for text`)
	}
	return nil
}

func httpToken(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool {
		return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r)
	})
}
