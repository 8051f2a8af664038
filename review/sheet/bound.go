package sheet

import (
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/attachment"
	"github.com/countersign-bot/countersign/review/plural"
)

// boundFiles shows the files that an approval is bound to, and then those that the command names and it is not bound to.
func (s *entries) boundFiles(files []action.BoundFile) {
	for _, f := range files {
		if f.Binds() {
			s.text(Entry{Form: Field, Label: "Bound files, as the agent's machine reports them", Name: boundName(f), Text: binding(f) + leadsTo(f)})
		}
	}
	for _, f := range files {
		if !f.Binds() {
			s.text(Entry{Form: Field, Label: "Not bound, so these may change before it runs", Name: boundName(f), Text: whyUnbound(f.State) + leadsTo(f)})
		}
	}
}

func boundName(f action.BoundFile) string {
	if f.Path == "" {
		return "(all others)"
	}
	return fieldName(f.Path, "./")
}

func isSecret(f action.BoundFile) bool { return f.Secret }

func binding(f action.BoundFile) string {
	var facts []string
	if f.Path == "" || strings.HasSuffix(f.Path, "/") || f.Files > 0 {
		facts = append(facts, plural.Count(f.Files, "file"))
	}
	switch {
	case f.Secret:
		facts = append(facts, "size and hash withheld, since they could give a secret away")
	case f.State == action.FileUnread:
		facts = append(facts, size(int(f.Size)), fmt.Sprintf("not read, so bound by size and time of change (fingerprint %.*s)", fingerprintDigits, f.SHA256))
	default:
		facts = append(facts, size(int(f.Size)), "SHA-256 "+f.SHA256)
	}
	return strings.Join(facts, ", ")
}

func whyUnbound(state string) string {
	switch state {
	case action.FileStream:
		return "a pipe or a device"
	case action.FileTooMany:
		return "too many files to go through"
	}
	return "left out by the agent"
}

func leadsTo(f action.BoundFile) string {
	if f.RealPath == "" {
		return ""
	}
	return ", leads to " + fieldName(f.RealPath, "./")
}

// origin says whether an action's attachment is one of its bound files. Any other shows only what the agent says will happen.
func (s *entries) origin(a action.Action, attached attachment.Info) {
	i := slices.IndexFunc(a.BoundFiles, func(f action.BoundFile) bool {
		return f.State == action.FileHashed && f.Files == 0 && f.SHA256 == attached.SHA256
	})
	if i >= 0 {
		s.note(Entry{Name: attached.Name, Label: "is an exact copy of the bound file", Text: boundName(a.BoundFiles[i])})
	} else {
		s.note(Entry{Name: attached.Name, Label: "is the agent's own account. Nothing checks it against what will run."})
	}
}

// wideScope words a wide grant. Unlike an exact one, it does not look at what files hold.
func wideScope(h *review.Held) string {
	if len(h.Action.BoundFiles) == 0 {
		return h.WideScope.String()
	}
	return h.WideScope.String() + ", whatever its files hold by then"
}
