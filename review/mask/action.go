package mask

import (
	"bytes"
	"encoding/base64"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/action"
)

// Action returns a copy of a with the secrets of every field masked.
func Action(a action.Action) action.Action { return masker{}.whole(a) }

func (m masker) whole(a action.Action) action.Action {
	return numberingChanges(m, func(m masker) action.Action { return m.action(a) }, a.Command, a.Body, string(a.Input), string(a.Params))
}

func (m masker) action(a action.Action) action.Action {
	a.Body = m.sentTo(a).body(a)
	a.LargeBody = m.largeBody(a.LargeBody)
	a.URL = settle(a.URL, m.url)
	a.Headers = m.entries(a.Headers)
	input := a.Input
	a.Input, a.Params = m.input(a, a.Input), m.input(a, a.Params)
	if !bytes.Equal(input, a.Input) {
		hideMirrored(a)
	}
	a = m.edit(a)
	shell := m
	shell.kind = script
	a.Command = shell.text(a.Command)
	for _, text := range []*string{&a.Cwd, &a.Tool, &a.Server, &a.Path, &a.TargetVersion} {
		*text = m.text(*text)
	}
	a.Disk = a.Disk.Rewritten(m.text)
	a.BoundFiles = m.boundFiles(a.BoundFiles)
	a.Explanation = m.text(m.withoutRepeats(a.Explanation))
	a.Needs = slices.Clone(a.Needs)
	for i, need := range a.Needs {
		if host, ok := strings.CutPrefix(need, "network:"); ok {
			a.Needs[i] = "network:" + m.host(host)
		}
	}
	return a
}

// hideMirrored masks the MCP headers that may repeat a masked argument, under another name or in base64.
func hideMirrored(masked action.Action) {
	for name, value := range masked.Headers {
		if strings.HasPrefix(strings.ToLower(name), "mcp-param-") && !bytes.Contains(masked.Input, []byte(value)) {
			masked.Headers[name] = Mark
		}
	}
}

// largeBody hides the hash of a body that holds a secret, since a guess could be checked against it.
func (m masker) largeBody(b *action.LargeBody) *action.LargeBody {
	if b == nil {
		return nil
	}
	masked := *b
	if masked.Start = m.text(b.Start); b.Private() && !b.Unread() {
		masked.SHA256 = Mark
	}
	return &masked
}

func (m masker) input(a action.Action, input []byte) []byte {
	if len(input) == 0 {
		return input
	}
	if masked, ok := m.sentTo(a).jsonValue(string(input)); ok {
		return []byte(masked)
	}
	return []byte(m.text(string(input)))
}

// boundFiles drops the hash of a secret file, against which guesses could be tried.
func (m masker) boundFiles(files []action.BoundFile) []action.BoundFile {
	files = slices.Clone(files)
	for i := range files {
		f := &files[i]
		if f.Path, f.RealPath = m.text(f.Path), m.text(f.RealPath); f.Secret {
			f.Size, f.SHA256 = 0, ""
		}
	}
	return files
}

// sentTo adds what a tool's name or an address says of the input: that it is a file of some kind, or a secret to store.
func (m masker) sentTo(a action.Action) masker {
	if saysAny(a.Tool, storeNouns+" password") && saysAny(a.Tool, storingVerbs) {
		m.label = stored
	}
	if address, err := url.Parse(a.URL); err == nil && a.URL != "" && a.Kind != action.Tool {
		m.kind = kindOfFile(address.Path)
		if m.kind == source && !strings.EqualFold(a.Method, "PUT") && !strings.Contains(a.Body, "\n") && !strings.Contains(a.Body, `\n`) {
			m.kind = unknown // login.php runs, and is not written.
		}
		for segment := range strings.SplitSeq(address.Path, "/") {
			if among(segment, "secret secrets") {
				m.label = stored
			}
		}
		if name := path.Base(address.Path); strings.ContainsAny(name, "_-") && !saysAny(name, "check verify") {
			m.label = max(m.label, secrecyOfWord(name))
		}
	}
	return m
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
	m.kind = kindOfFile(a.Path)
	a.Current, a.Proposed = m.file(a.Path, a.Current), m.file(a.Path, a.Proposed)
	return a
}

// file masks a file's text, which may be nothing but a secret, as in db_password.txt.
func (m masker) file(name, text string) string {
	if line := strings.TrimRight(text, "\r\n"); !strings.ContainsAny(line, " \t\r\n") && assignment(line) == 0 && hideableApart(secrecyOfFile(name), line) {
		return m.mark(line) + text[len(line):]
	}
	return m.text(text)
}

// entries masks headers or properties.
func (m masker) entries(entries map[string]string) map[string]string {
	if entries == nil {
		return nil
	}
	names := slices.Sorted(maps.Keys(entries))
	masked, keys, all := make(map[string]string, len(entries)), m, strings.Join(names, " ")
	label := public
	for name, value := range entries {
		if roleOf(name) == labelRole {
			label = max(label, labelSecrecy(name, value))
		}
	}
	for _, name := range names {
		value := entries[name]
		if apart(roleOf(name).holds(label, value), value) != public {
			value = m.field(label, value)
		}
		masked[keys.key(name, all)] = settle(value, func(value string) string { return m.entry(name, value) })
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
	firstName, _, _ := strings.Cut(a.Body, "=")
	isForm := !strings.ContainsAny(a.Body, " \t\r\n\"<") && m.kind != source && !strings.Contains(firstName, "://")
	for name, value := range a.Headers {
		if strings.EqualFold(name, "Content-Type") {
			isForm = strings.Contains(strings.ToLower(value), "x-www-form-urlencoded") && !strings.Contains(strings.TrimSpace(a.Body), "\n")
		}
	}
	if isForm {
		m.kind = unknown
		return settle(a.Body, m.form)
	}
	m.label = public
	return m.text(a.Body)
}
