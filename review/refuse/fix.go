package refuse

import (
	"cmp"
	"strings"
)

// Fix is the remedy for a refusal, where that depends on who reads it.
type Fix struct {
	// Terminal is for the CLI and the API, and may name a command.
	Terminal string
	// Page is for the web page and chat, and names the control there. It is empty if the cause says enough.
	Page string
}

// WithFix returns the refusal with a remedy after its cause.
func (e *Error) WithFix(fix Fix) *Error {
	fixed := *e
	fixed.Detail = strings.TrimSpace(e.Detail + " " + fix.Terminal)
	fixed.PageDetail = strings.TrimSpace(cmp.Or(e.PageDetail, e.Detail) + " " + fix.Page)
	return &fixed
}

// OnPage is From for someone who reads err on the web page or in chat.
func OnPage(err error) *Error {
	refusal := *From(err)
	refusal.Detail = cmp.Or(refusal.PageDetail, refusal.Detail)
	return &refusal
}
