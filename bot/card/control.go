package card

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/countersign-bot/countersign/review"
)

// A Verb is what a button does. Old cards keep these letters, so none may change its meaning.
type Verb string

// The verbs.
const (
	VerbChoose      Verb = "c"
	VerbComment     Verb = "m"
	VerbView        Verb = "v"
	VerbOfferGrant  Verb = "g"
	VerbGrant       Verb = "G"
	VerbRevoke      Verb = "r"
	VerbListAll     Verb = "a"
	VerbApproveAll  Verb = "A"
	VerbQueue       Verb = "q"
	VerbReadMessage Verb = "n"
	// VerbOfferWide and VerbGrantWide are VerbOfferGrant and VerbGrant for the wide scope.
	VerbOfferWide Verb = "o"
	VerbGrantWide Verb = "O"
	// VerbGrants turns the pages of the live grants, and VerbRevokeListed ends one of them.
	VerbGrants       Verb = "k"
	VerbRevokeListed Verb = "R"
	// VerbKeys turns the pages of a person's keys or, with a key's ID, offers VerbRevokeKey.
	VerbKeys      Verb = "y"
	VerbRevokeKey Verb = "Y"
	// VerbBudgets turns the pages of the budgets in use: all, or those of the agent that is its ID.
	VerbBudgets Verb = "u"
	// VerbEdit opens the form that changes an action's fields.
	VerbEdit Verb = "e"
	// VerbMessage opens the form that writes to the session of a review, or of a notification.
	VerbMessage Verb = "w"
	// VerbSessionQueue lists what waits in the session of a review, or of a notification.
	VerbSessionQueue Verb = "s"
	// VerbPreface turns the pages that come before a form or an edit, and VerbBegin is its first step while nothing is typed.
	VerbPreface Verb = "l"
	VerbBegin   Verb = "b"
	// VerbStep is a step of a form or an edit that was begun. VerbDifference shows what the edit changes, and VerbApproveEdit makes it.
	VerbStep        Verb = "f"
	VerbDifference  Verb = "d"
	VerbApproveEdit Verb = "E"
	// VerbJoin asks the admins to register whoever presses it.
	VerbJoin Verb = "j"
	// VerbTranscript turns the pages of what was typed into a form that can't be sent any more.
	VerbTranscript Verb = "t"
	// VerbSkip goes on to the review that follows in the queue, and VerbQueueAt back to the queue's list, at this one.
	VerbSkip    Verb = "x"
	VerbQueueAt Verb = "Q"
)

// A Control holds all that a click needs, so that buttons work on any node and after any restart.
// It grants nothing: every click is checked against the record.
type Control struct {
	Verb Verb
	// ID names a review, a notification or a grant, or is a list's cursor.
	ID string
	// Version is the one shown. For approve-all, it is the length of the list.
	Version int
	// Index counts a choice, a page, a step or a grant's span from 0.
	Index int
	// Seen is a hash of what a full view or a list showed. Only its own buttons carry it.
	Seen string
	// Ticket opens what the person has typed so far.
	Ticket string
}

func controlOf(v Verb, r *review.Review) Control {
	return Control{Verb: v, ID: r.ID, Version: r.Version}
}

func (c Control) as(v Verb, index int) Control {
	c.Verb, c.Index = v, index
	return c
}

func (c Control) String() string {
	text := fmt.Sprintf("%s:%s:%d:%d:%s", c.Verb, c.ID, c.Version, c.Index, c.Seen)
	if c.Ticket != "" {
		text += ":" + c.Ticket
	}
	return text
}

func (c Control) button(label string) Button { return Button{Label: label, Control: c.String()} }

// ParseControl reads a Button's Control, and reports whether it is one of ours.
func ParseControl(text string) (Control, bool) {
	_, bare := cutWalk(text)
	fields := strings.SplitN(bare, ":", 5)
	if len(fields) != 5 || len(text) > MaxControl {
		return Control{}, false
	}
	version, versionErr := strconv.Atoi(fields[2])
	index, indexErr := strconv.Atoi(fields[3])
	c := Control{Verb: Verb(fields[0]), ID: fields[1], Version: version, Index: index}
	c.Seen, c.Ticket, _ = strings.Cut(fields[4], ":")
	// The engine takes version 0 for "unknown", which no button of ours may claim.
	return c, versionErr == nil && indexErr == nil && version > 0 && index >= 0 && c.ID != ""
}

// Fingerprint is a short hash of plain data. Buttons and deliveries store it.
func Fingerprint[T any](value T) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(value) // Neither plain data nor a hash can fail.
	return hex.EncodeToString(hash.Sum(nil)[:10])
}
