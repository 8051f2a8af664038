package bot

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/countersign-bot/countersign/review"
)

// A verb is what a button does. Old cards keep these letters, so none may change its meaning.
type verb string

const (
	verbChoose      verb = "c"
	verbComment     verb = "m"
	verbView        verb = "v"
	verbOfferGrant  verb = "g"
	verbGrant       verb = "G"
	verbRevoke      verb = "r"
	verbListAll     verb = "a"
	verbApproveAll  verb = "A"
	verbQueue       verb = "q"
	verbReadMessage verb = "n"
)

// A control holds all that a click needs, so that buttons work on any node and after any restart.
// It grants nothing: every click is checked against the record.
type control struct {
	verb verb
	// id names a review or a notification, or is a list's cursor.
	id string
	// version is the one shown. For approve-all, it is the length of the list.
	version int
	// index counts a choice, a page or a grant's span from 0.
	index int
	// seen is a hash of what a full view or a list showed. Only its own buttons carry it.
	seen string
}

func controlOf(v verb, r *review.Review) control {
	return control{verb: v, id: r.ID, version: r.Version}
}

func (c control) as(v verb, index int) control {
	c.verb, c.index = v, index
	return c
}

func (c control) String() string {
	return fmt.Sprintf("%s:%s:%d:%d:%s", c.verb, c.id, c.version, c.index, c.seen)
}

func (c control) button(label string) Button { return Button{Label: label, Control: c.String()} }

func parseControl(text string) (control, bool) {
	fields := strings.SplitN(text, ":", 5)
	if len(fields) != 5 || len(text) > MaxControl {
		return control{}, false
	}
	version, versionErr := strconv.Atoi(fields[2])
	index, indexErr := strconv.Atoi(fields[3])
	c := control{verb: verb(fields[0]), id: fields[1], version: version, index: index, seen: fields[4]}
	// The engine takes version 0 for "unknown", which no button of ours may claim.
	return c, versionErr == nil && indexErr == nil && version > 0 && index >= 0 && c.id != ""
}
