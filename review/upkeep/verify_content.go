package upkeep

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/attachment"
	"github.com/countersign-bot/countersign/review/form"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
)

// faultWith is fault, and also checks the content of each attachment against the hash that was shown.
func (h History) faultWith(attachments review.AttachmentReader, a ledger.Anchor) (string, error) {
	if fault := h.fault(a); fault != "" || h.Review == nil {
		return fault, nil
	}
	for position, info := range h.Review.Attachments {
		data, err := attachments.Get(h.ID, position)
		switch file := (attachment.File{Name: info.Name, MediaType: info.MediaType, Data: data}); {
		case errors.Is(err, refuse.ErrNoRow):
			return "was edited: its attachment " + info.Name + " was removed", nil
		case err != nil:
			return "", err
		case file.Info() != info:
			return "was edited: its attachment " + info.Name + " is not what was shown", nil
		}
	}
	return "", nil
}

// editMatches checks an action against the events of its edits. Until the review closes, nothing else vouches for the edited action.
func (h History) editMatches() bool {
	edits := slices.DeleteFunc(slices.Clone(h.Events), func(e ledger.Event) bool { return e.Type != ledger.EventEdited })
	held := h.Review.Held
	if edited := held != nil && held.Edit != nil; !edited || len(edits) == 0 {
		return !edited && len(edits) == 0
	}
	changed, err := held.Edit.Original.With(held.Edit.Changes)
	if err != nil || !bytes.Equal(changed.Canonical(), held.Action.Canonical()) || held.Edit.By.Name != edits[len(edits)-1].Actor {
		return false
	}
	replayed := fieldsOf(held.Edit.Original)
	for _, e := range edits {
		if e.Values == "" {
			return true // These were too large for an event, so only the closing one will vouch for them.
		}
		maps.Copy(replayed, valuesOf(e))
	}
	return maps.EqualFunc(replayed, fieldsOf(held.Action), action.SameJSON)
}

func fieldsOf(a action.Action) form.Values {
	values := form.Values{}
	for _, v := range a.Values() {
		values[v.Field] = v.JSON
	}
	return values
}

func valuesOf(e ledger.Event) (values form.Values) {
	_ = json.Unmarshal([]byte(e.Values), &values) // Most events have none.
	return values
}
