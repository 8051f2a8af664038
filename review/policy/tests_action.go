package policy

import (
	"cmp"
	"maps"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/countersign-bot/countersign/review/action"
)

// actionFields have the names that an action's fields have in the API.
func (r *reader) actionFields(a *action.Action) fields {
	return fields{
		"kind":           func(n *yaml.Node) { a.Kind = action.Kind(r.choice(n, "kind", "shell", "http", "tool", "edit")) },
		"command":        func(n *yaml.Node) { a.Command = r.content(n, "command") },
		"cwd":            func(n *yaml.Node) { a.Cwd = r.text(n, "cwd") },
		"method":         func(n *yaml.Node) { a.Method = strings.ToUpper(r.text(n, "method")) },
		"url":            func(n *yaml.Node) { a.URL = r.text(n, "url") },
		"headers":        func(n *yaml.Node) { a.Headers = r.headerValues(n) },
		"body":           func(n *yaml.Node) { a.Body = r.textOrJSON(n, "body") },
		"tool":           func(n *yaml.Node) { a.Tool = r.text(n, "tool") },
		"server":         func(n *yaml.Node) { a.Server = r.text(n, "server") },
		"input":          func(n *yaml.Node) { a.Input = []byte(r.textOrJSON(n, "input")) },
		"read_only_hint": func(n *yaml.Node) { a.ReadOnlyHint = *r.flag(n, "read_only_hint") },
		"path":           func(n *yaml.Node) { a.Path = r.text(n, "path") },
		"current":        func(n *yaml.Node) { a.Current = r.content(n, "current") },
		"proposed":       func(n *yaml.Node) { a.Proposed = r.content(n, "proposed") },
		"websocket":      func(n *yaml.Node) { a.WebSocket = *r.flag(n, "websocket") },
		"credentials": func(n *yaml.Node) {
			r.list(n, "credentials", func(name string, _ *yaml.Node) { a.Credentials = append(a.Credentials, strings.ToLower(name)) })
			a.Credentials = sortedSet(a.Credentials)
		},
		"large_body": func(n *yaml.Node) {
			if *r.flag(n, "large_body") {
				// With a hash, it counts as searched to its end.
				a.LargeBody = &action.LargeBody{Size: action.MaxBytes + 1, SHA256: strings.Repeat("0", 64)}
			}
		},
		"needs": func(n *yaml.Node) {
			r.list(n, "needs", func(need string, _ *yaml.Node) { a.Needs = append(a.Needs, need) })
		},
	}
}

// complete fills in what a test need not say, as the hook or the gate would send it.
func complete(a *action.Action, workspace string) {
	a.Kind = cmp.Or(a.Kind, kindOf(*a))
	if a.Kind == action.Shell {
		a.Cwd = cmp.Or(a.Cwd, workspace)
	}
	if u, err := url.Parse(a.URL); err == nil && a.Kind == action.Tool {
		a.Server = cmp.Or(a.Server, action.ServerAt(u))
	}
	body := jsontext.Value(a.Body).Kind()
	if sendsJSON := a.Kind == action.Tool || body == '{' || body == '['; sendsJSON && a.Method != "" {
		headers := map[string]string{"content-type": "application/json"}
		maps.Copy(headers, a.Headers)
		a.Headers = headers
	}
}

func kindOf(a action.Action) action.Kind {
	switch {
	case a.Command != "":
		return action.Shell
	case a.Tool != "":
		return action.Tool
	case a.URL != "" || a.Method != "":
		return action.HTTP
	case a.Path != "":
		return action.Edit
	}
	return ""
}

func (r *reader) headerValues(n *yaml.Node) map[string]string {
	headers := map[string]string{}
	r.entries(n, "headers", func(name string, _ int, value *yaml.Node) { headers[name] = r.content(value, "a header") })
	return headers
}

// content is like text, but keeps the spaces around the value, and takes an empty one in quotes.
func (r *reader) content(n *yaml.Node, key string) string {
	if r.dropsNot(n) {
		r.problem(n.Line, "Put quotes around the value", "YAML drops the `!` that starts %s", key)
	} else if n.ShortTag() != "!!str" {
		r.text(n, key)
	}
	return n.Value
}

// textOrJSON gives a single value as it is written, and keys or a list as JSON.
func (r *reader) textOrJSON(n *yaml.Node, key string) string {
	if n.Kind == yaml.ScalarNode {
		return r.content(n, key)
	}
	return string(r.appendJSON(nil, n, key))
}

// appendJSON keeps the order and case of keys, and the digits of numbers.
func (r *reader) appendJSON(out []byte, n *yaml.Node, key string) []byte {
	switch n.Kind {
	case yaml.SequenceNode:
		out = append(out, '[')
		for i, item := range n.Content {
			out = r.appendJSON(appendComma(out, i), item, key)
		}
		return append(out, ']')
	case yaml.MappingNode:
		out = append(out, '{')
		for i := 0; i+1 < len(n.Content); i += 2 {
			name, value := n.Content[i], n.Content[i+1]
			if name.Kind != yaml.ScalarNode || name.ShortTag() == "!!merge" || isNull(value) && value.Value == "" {
				r.problem(name.Line, "Write each as `key: value`, with a space after the colon", "%s holds something other than plain keys with values", key)
			}
			out = r.appendJSON(append(appendString(appendComma(out, i), name.Value), ':'), value, key)
		}
		return append(out, '}')
	}
	switch n.ShortTag() {
	case "!!null":
		return append(out, "null"...)
	case "!!bool", "!!int", "!!float":
		literal := strings.ToLower(n.Value)
		if !jsontext.Value(literal).IsValid() {
			r.problem(n.Line, "Write a plain decimal number, or put quotes around it if it is text", "%s holds %q, which is no number in JSON", key, n.Value)
		}
		return append(out, literal...)
	}
	return appendString(out, r.content(n, key))
}

func appendComma(out []byte, position int) []byte {
	if position == 0 {
		return out
	}
	return append(out, ',')
}

func appendString(out []byte, text string) []byte {
	out, _ = jsontext.AppendQuote(out, text) // YAML is valid UTF-8.
	return out
}
