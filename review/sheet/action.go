package sheet

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"mime"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/visible"
)

// fingerprintDigits are enough to tell two cards apart at a glance.
const fingerprintDigits = 8

// action shows every field that a permit is bound to.
func (s *entries) action(h *review.Held) {
	a := h.Action
	switch a.Kind {
	case action.Shell:
		s.text(Entry{Form: Code, Label: "Command", Text: a.Command, Lead: true})
	case action.HTTP:
		s.request(a)
	case action.Tool:
		s.fact("Tool", a.Tool)
		s.fact("From the server", a.Server)
		if !s.inputFields(a) {
			s.text(Entry{Form: Code, Label: "Input", Text: visible.JSON(a.Input)})
		}
		if a.ReadOnlyHint {
			s.fact("Its server says", "read-only")
		}
		s.text(Entry{Form: Code, Label: "Other parameters", Text: visible.JSON(a.Params)})
		if a.URL != "" {
			s.text(Entry{Form: Code, Label: "Sent to", Text: strings.TrimSpace(a.Method + " " + a.URL)})
			s.destination(a)
		}
	case action.Edit:
		s.edit(a)
	}
	s.boundFiles(a.BoundFiles)
	s.disk(a.Disk)
	s.fact("Target version", a.TargetVersion)
	s.fact("Says that it needs", strings.Join(a.Needs, ", "))
	// A request needs its own host, which is shown already.
	if a.Kind != action.HTTP {
		s.fact("Needs", strings.Join(slices.DeleteFunc(slices.Clone(h.Needs), func(need string) bool { return slices.Contains(a.Needs, need) }), ", "))
	}
	// Actions that differ only in a secret would look alike. The digest is keyed, so it gives none away.
	if bytes.Contains(a.Canonical(), []byte("__MASKED_")) || slices.ContainsFunc(a.BoundFiles, isSecret) {
		s.fact("Fingerprint, with its secrets", h.Digest[:min(len(h.Digest), fingerprintDigits)])
	}
}

// destination shows what a request and a remote tool call have in common.
func (s *entries) destination(a action.Action) {
	// The host stands apart, since a URL's user part can pose as one. A remote server is usually named by it.
	if parsed, err := url.Parse(a.URL); err == nil && parsed.Host != a.Server {
		s.fact("Host", parsed.Host)
	}
	if len(a.Credentials) > 0 {
		s.fact("Credential", strings.Join(a.Credentials, ", ")+", added by the gate")
	}
	if a.WebSocket {
		s.note(Entry{Tone: Warning, Label: "This opens a WebSocket. What is sent over it afterwards is not reviewed."})
	}
	s.text(Entry{Form: Code, Label: "Headers", Text: pairs(a.Headers)})
}

func (s *entries) request(a action.Action) {
	s.text(Entry{Form: Code, Label: "Request", Text: a.Method + " " + a.URL, Lead: true})
	s.destination(a)
	s.largeBody(a)
	if s.bodyFields(a) {
		return
	}
	if indented, changed := indentedBody(a); changed {
		s.text(Entry{Form: Code, Label: bodyLabel(a) + ", indented for reading", Text: indented})
	} else {
		s.text(Entry{Form: Code, Label: bodyLabel(a), Text: a.Body})
	}
	if strings.Contains(a.Body, `\u`) && jsontext.Value(a.Body).IsValid() {
		s.text(Entry{Form: Code, Label: "The same body, with its escapes read", Text: visible.JSON([]byte(a.Body))})
	}
}

// indentedBody lays out a body that is one long line of JSON. Only the white space between its values changes.
func indentedBody(a action.Action) (text string, changed bool) {
	if a.BodyEncoding != "" {
		return "", false
	}
	return visible.IndentedJSON(a.Body)
}

func bodyLabel(a action.Action) string {
	label := "Body"
	if a.BodyEncoding != "" {
		label += ", as base64"
	}
	if a.ExactBody {
		label += ", byte for byte"
	}
	return label
}

func (s *entries) inputFields(a action.Action) bool {
	first := len(*s)
	shown := s.jsonFields("Input", a.Input)
	for i := first; i < len(*s); i++ {
		(*s)[i].Lead = (*s)[i].Form == Field
	}
	return shown
}

// bodyFields reads a body only as what its request says that it is, and reports whether it could.
func (s *entries) bodyFields(a action.Action) bool {
	mediaType, parameters, err := mime.ParseMediaType(cmp.Or(a.Header("Content-Type"), "application/json"))
	switch {
	case err != nil || a.BodyEncoding != "" || !strings.EqualFold(cmp.Or(parameters["charset"], "utf-8"), "utf-8"):
		return false
	case mediaType == "application/x-www-form-urlencoded":
		return s.formFields(bodyLabel(a), a.Body)
	}
	return strings.HasSuffix(mediaType, "json") && s.jsonFields(bodyLabel(a), []byte(a.Body))
}

// exact gives what the subject shows as fields in the form that it is sent in.
func (s *entries) exact(a action.Action) {
	switch {
	case a.Kind == action.Tool && new(entries).inputFields(a):
		s.text(Entry{Form: Code, Label: "The exact input", Text: visible.JSON(a.Input), Aside: true})
	case a.Kind == action.HTTP:
		if _, indented := indentedBody(a); indented || new(entries).bodyFields(a) {
			s.text(Entry{Form: Code, Label: "The exact body", Text: a.Body, Aside: true})
		}
	}
}

func (s *entries) edit(a action.Action) {
	s.fact("File", a.Path)
	if diff := a.Diff(); diff != "" {
		s.text(Entry{Form: Diff, Label: "Diff", Text: diff, Lead: true})
	} else {
		s.note(Entry{Label: "No change shows. If there is one, it lies within a masked secret."})
	}
	// A diff leaves out what stays, and the permit is bound to that too.
	if a.Current != "" || len(a.CurrentProperties) > 0 {
		sum := sha256.Sum256([]byte(a.Current + "\x00" + pairs(a.CurrentProperties)))
		s.fact("Fingerprint of the file now", fmt.Sprintf("%x", sum[:fingerprintDigits/2]))
	}
}

func (s *entries) wholeTexts(a action.Action) {
	s.text(Entry{Form: File, Label: "Whole current text", Text: a.Current, Aside: true})
	s.text(Entry{Form: File, Label: "Whole proposed text", Text: a.Proposed, Aside: true})
	s.text(Entry{Form: Code, Label: "Its properties now", Text: pairs(a.CurrentProperties), Aside: true})
}

// disk shows what the agent's machine says that the action's paths lead to.
func (s *entries) disk(d *action.Disk) {
	if d == nil {
		return
	}
	var found []string
	for _, list := range []struct {
		findings []action.Finding
		verb     string
	}{{d.Links, "leads to"}, {d.Aliases, "is also"}, {d.Reached, "reaches"}} {
		for _, f := range list.findings {
			found = append(found, fmt.Sprintf("%s %s %s", f.Path, list.verb, f.File))
		}
	}
	for _, checkout := range d.Checkouts {
		found = append(found, checkout+" is a checkout")
	}
	s.text(Entry{Form: Code, Label: "Found on the agent's machine", Text: lines(found)})
	if d.Unfinished {
		s.note(Entry{Tone: Warning, Label: "The agent's machine could not check all the files that this reaches."})
	}
}

func pairs(values map[string]string) string {
	var all []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		all = append(all, name+": "+values[name])
	}
	return lines(all)
}
