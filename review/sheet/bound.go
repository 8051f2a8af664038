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
			s.file("Bound files, as the agent reports them", f, binding(f))
		}
	}
	for _, f := range files {
		if !f.Binds() {
			s.file("Not bound, and free to change", f, whyUnbound(f.State))
		}
	}
}

func (s *entries) file(label string, f action.BoundFile, text string) {
	if f.RealPath != "" {
		text += ", leads to " + fieldName(f.RealPath, "./")
	}
	name := boundName(f)
	// A field's name has to stay short, while its value can have any length.
	if len(name) > maxPathBytes {
		name, text = "(a long path)", name+"\n"+text
	}
	s.text(Entry{Form: Field, Label: label, Name: name, Text: text})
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

// origins says which of an action's attachments are its bound files. Any other shows only what the agent says will happen.
func (s *entries) origins(a action.Action, attached []attachment.Info) {
	copies := 0
	for _, info := range attached {
		i := slices.IndexFunc(a.BoundFiles, func(f action.BoundFile) bool {
			return f.State == action.FileHashed && f.Files == 0 && f.SHA256 == info.SHA256
		})
		if i >= 0 {
			s.note(Entry{Name: info.Name, Label: "is an exact copy of the bound file", Text: boundName(a.BoundFiles[i])})
			copies++
		}
	}
	const ownAccount = " the agent's own account, and not checked against what will run."
	switch {
	case copies == len(attached):
	case copies == 0:
		s.note(Entry{Label: "What is attached is" + ownAccount})
	default:
		s.note(Entry{Label: "What else is attached is" + ownAccount})
	}
}

// WideScope words a wide grant. Unlike an exact one, it does not look at what files hold.
func WideScope(h *review.Held) string {
	if !h.Action.BindsFiles() {
		return h.WideScope.String()
	}
	return h.WideScope.String() + ", whatever its files hold by then"
}
