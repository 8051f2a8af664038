package mask

import (
	"encoding/base64"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/action"
)

// Action returns a copy of a with the secrets of every field masked.
func Action(a action.Action) action.Action { return masker{}.action(a) }

func (m masker) action(a action.Action) action.Action {
	a.Body = m.body(a)
	a.URL = settle(a.URL, m.url)
	a.Headers = m.entries(a.Headers)
	if input, ok := m.jsonValue(string(a.Input)); ok {
		a.Input = []byte(input)
	} else if len(a.Input) > 0 {
		a.Input = []byte(m.text(string(a.Input)))
	}
	a = m.edit(a)
	for _, text := range []*string{&a.Command, &a.Cwd, &a.Tool, &a.Server, &a.Path, &a.TargetVersion, &a.Explanation} {
		*text = m.text(*text)
	}
	a.Needs = slices.Clone(a.Needs)
	for i, need := range a.Needs {
		if host, ok := strings.CutPrefix(need, "network:"); ok {
			a.Needs[i] = "network:" + m.host(host)
		}
	}
	return a
}

// edit numbers the secrets of both sides together, so that a line whose secret changes still differs.
func (m masker) edit(a action.Action) action.Action {
	if a.Current == "" && a.Proposed == "" && a.CurrentProperties == nil && a.ProposedProperties == nil {
		return a
	}
	texts := []string{a.Current, a.Proposed}
	for _, properties := range []map[string]string{a.CurrentProperties, a.ProposedProperties} {
		texts = slices.AppendSeq(slices.AppendSeq(texts, maps.Keys(properties)), maps.Values(properties))
	}
	m.numbers = newNumbering(texts...)
	a.CurrentProperties, a.ProposedProperties = m.entries(a.CurrentProperties), m.entries(a.ProposedProperties)
	switch strings.ToLower(path.Ext(a.Path)) {
	case ".go", ".py", ".js", ".jsx", ".mjs", ".ts", ".tsx", ".rb", ".rs", ".java", ".kt", ".swift", ".c", ".h", ".cc", ".cpp", ".cs", ".php":
		m.source = true
	}
	a.Current, a.Proposed = m.text(a.Current), m.text(a.Proposed)
	return a
}

// entries masks headers or properties.
func (m masker) entries(entries map[string]string) map[string]string {
	if entries == nil {
		return nil
	}
	names := slices.Sorted(maps.Keys(entries))
	masked, keys, all := make(map[string]string, len(entries)), m, strings.Join(names, " ")
	for _, name := range names {
		masked[keys.key(name, all)] = settle(entries[name], func(value string) string { return m.entry(name, value) })
	}
	return masked
}

func (m masker) entry(name, value string) string {
	switch _, word := lastWord(name); {
	case word == "cookie" && strings.Contains(value, "="):
		return m.cookies(value)
	case word == "authorization" && value != "" && !commandLike(strings.ReplaceAll(value, ";", "")):
		// Signed schemes list their parts with commas and semicolons.
		scheme := min(schemeLength(value), len(value)-1)
		return value[:scheme] + m.mark(value[scheme:])
	}
	return m.field(classify(name), value)
}

func (m masker) cookies(header string) string {
	cookies := strings.Split(header, ";")
	for i, cookie := range cookies {
		if name, value, _ := strings.Cut(cookie, "="); value != "" && !numberLike(value) && !hostLike(value) {
			cookies[i] = name + "=" + m.field(secret, value)
		}
	}
	return m.text(strings.Join(cookies, ";"))
}

func (m masker) body(a action.Action) string {
	if a.BodyEncoding != "" {
		if raw, err := base64.StdEncoding.DecodeString(a.Body); err == nil {
			return base64.StdEncoding.EncodeToString([]byte(m.text(string(raw))))
		}
	}
	if masked, ok := m.json(a.Body); ok {
		return masked
	}
	isForm := !strings.ContainsAny(a.Body, " \t\r\n\"<")
	for name, value := range a.Headers {
		if strings.EqualFold(name, "Content-Type") {
			isForm = strings.Contains(strings.ToLower(value), "x-www-form-urlencoded") && !strings.Contains(strings.TrimSpace(a.Body), "\n")
		}
	}
	if isForm {
		return settle(a.Body, m.form)
	}
	return m.text(a.Body)
}
