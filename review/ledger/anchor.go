package ledger

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/countersign-bot/countersign/review/refuse"
)

const settingAnchor = "audit_anchor"

// Checkpoint is a place in the chain. Its hash covers every event up to it, whatever the secret was.
type Checkpoint struct {
	Seq  int64  `json:"seq"`
	Hash string `json:"hash"`
}

// Checkpoint is the place of a sealed entry.
func (e Entry) Checkpoint() Checkpoint { return Checkpoint{Seq: e.Event.Seq, Hash: e.Hash} }

// Anchor is a signed note of how far retention and rotation have got. Without it, removed events
// and events signed with an earlier secret would look like tampering.
type Anchor struct {
	// Pruned is the last event that retention removed: the chain starts after it.
	Pruned Checkpoint `json:"pruned"`
	// Swept is the last event whose review retention has removed or kept.
	Swept Checkpoint `json:"swept"`
	// Vouched is the last event that was sealed under an earlier secret.
	Vouched Checkpoint `json:"vouched"`
}

// ErrForgedAnchor means that someone without the secret wrote the anchor.
var ErrForgedAnchor = errors.New("the record's anchor was not signed with this secret")

// setting reads a setting, and returns "" if it was never set.
func setting(settings SettingReader, name string) (string, error) {
	value, err := settings.Get(name)
	if errors.Is(err, refuse.ErrNoRow) {
		return "", nil
	}
	return value, err
}

// ReadAnchor checks and returns the anchor. It is zero where nothing was ever removed or rotated.
func (k Keyring) ReadAnchor(settings SettingReader) (a Anchor, err error) {
	stored, err := setting(settings, settingAnchor)
	if stored == "" || err != nil {
		return a, err
	}
	signature, body, _ := strings.Cut(stored, " ")
	if !sameMAC(signature, mac(k.audit, "anchor", body)) {
		return a, ErrForgedAnchor
	}
	err = json.Unmarshal([]byte(body), &a)
	return a, err
}

// WriteAnchor signs and stores the anchor.
func (k Keyring) WriteAnchor(settings SettingStore, a Anchor) error {
	body, err := json.Marshal(a)
	if err != nil {
		return err
	}
	return settings.Set(settingAnchor, mac(k.audit, "anchor", string(body))+" "+string(body))
}
