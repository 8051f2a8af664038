package review

import (
	"crypto/hmac"
	"encoding/json"
	"errors"
	"strings"
)

const (
	settingAnchor = "audit_anchor"
	// anchorLock orders those who move the anchor.
	anchorLock = "anchor"
)

// Checkpoint is a place in the chain. Its hash covers every event up to it, whatever the secret was.
type Checkpoint struct {
	Seq  int64  `json:"seq"`
	Hash string `json:"hash"`
}

func (e Entry) checkpoint() Checkpoint { return Checkpoint{Seq: e.Event.Seq, Hash: e.Hash} }

// anchor is the signed account of what the chain's own MACs no longer show.
type anchor struct {
	// Pruned is the last event that retention removed: the chain starts after it.
	Pruned Checkpoint `json:"pruned"`
	// Swept is the last event whose review retention has removed or kept.
	Swept Checkpoint `json:"swept"`
	// Vouched is the last event that was sealed under an earlier secret.
	Vouched Checkpoint `json:"vouched"`
}

var errForgedAnchor = errors.New("the record's anchor was not signed with this secret")

// setting is empty for one that was never set.
func setting(tx Tx, name string) (string, error) {
	value, err := tx.Settings().Get(name)
	if errors.Is(err, ErrNoRow) {
		return "", nil
	}
	return value, err
}

func (k keyring) readAnchor(tx Tx) (a anchor, err error) {
	stored, err := setting(tx, settingAnchor)
	if stored == "" || err != nil {
		return a, err
	}
	signature, body, _ := strings.Cut(stored, " ")
	if !sameMAC(signature, mac(k.audit, "anchor", body)) {
		return a, errForgedAnchor
	}
	err = json.Unmarshal([]byte(body), &a)
	return a, err
}

func (k keyring) writeAnchor(tx Tx, a anchor) error {
	body, err := json.Marshal(a)
	if err != nil {
		return err
	}
	return tx.Settings().Set(settingAnchor, mac(k.audit, "anchor", string(body))+" "+string(body))
}

func sameMAC(a, b string) bool { return hmac.Equal([]byte(a), []byte(b)) }
