package review

import (
	"bytes"
	"cmp"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
)

const settingRetiredKeys = "retired_keys"

// Rotated is what came of a change of the secret.
type Rotated struct {
	// Superseded counts the held actions that agents have to send again.
	Superseded int
	Lapsed
}

func (r Rotated) String() string {
	return "Superseded " + counted(r.Superseded, "held action") + ". " + r.Lapsed.String()
}

// RotateSecret puts a new secret in force in one transaction, for the operator. From then on no engine
// with the old one can write, this one included. The new secret vouches for the chain so far, so the
// record has to verify first, unless despiteFindings.
func (e *Engine) RotateSecret(ctx context.Context, actor Actor, secret string, despiteFindings bool) (rotated Rotated, err error) {
	next, err := deriveKeys(secret)
	if err := cmp.Or(actor.mustBeOperator(), err); err != nil {
		return rotated, err
	}
	next.retired = append([]keyring{{digest: e.keys.digest}}, e.keys.retired...)
	if slices.ContainsFunc(next.retired, func(old keyring) bool { return bytes.Equal(old.digest, next.digest) }) {
		return rotated, invalid("This installation has used that secret before. Make a new one with `openssl rand -hex 32`.")
	}
	verified, err := e.verify(ctx, nil)
	if err != nil {
		return rotated, err
	}
	err = e.maintain(ctx, func(c *commit) error {
		v := verified
		a, err := c.freeze(&v)
		if err != nil {
			return err
		}
		if v.Found > 0 && !despiteFindings {
			return invalid("The record does not verify, and the new secret would vouch for it. %s See `countersign audit verify`, keep an export as evidence, and then rotate with --despite-findings.", v.Findings[0])
		}
		c.keys, a.Vouched = next, v.Head
		if err := cmp.Or(c.Settings().Set(settingSecretCheck, next.check), next.writeAnchor(c, a), next.writeRetired(c)); err != nil {
			return err
		}
		rotated, err = c.retireKeyed()
		detail := fmt.Sprintf("%s The record had %s up to event %d.", rotated, counted(v.Found, "finding"), v.Head.Seq)
		c.record(Event{Type: EventMaintenance, Summary: "Rotated the secret", Detail: detail})
		return err
	})
	return rotated, err
}

// freeze stops all other writers, seals what they wrote, and carries a verification on to the chain's very end.
func (c *commit) freeze(v *Verification) (anchor, error) {
	if err := cmp.Or(c.lock(anchorLock), c.lock(sealLock), c.Chain().Freeze(), c.sealAll()); err != nil {
		return anchor{}, err
	}
	a, err := c.keys.readAnchor(c)
	if err != nil && (v.Found == 0 || !errors.Is(err, errForgedAnchor)) {
		return a, err
	}
	for filed, err := range sealedAfter(c, v.Head.Seq) {
		if err != nil {
			return a, err
		}
		if fault := c.keys.linkFault(a, v.Head, filed.Entry); fault != "" {
			v.find("%s", fault)
		}
		v.Head = filed.checkpoint()
	}
	return a, nil
}

// retireKeyed ends all that could let an action run on the strength of a hash under the old secret.
func (c *commit) retireKeyed() (rotated Rotated, err error) {
	const reason = "The server's secret was rotated."
	err = c.eachOpen(Query{Kinds: []Kind{KindAction}}, func(r *Review) error {
		rotated.Superseded++
		return c.supersede(r, reason+" Send the action again.")
	})
	if err == nil {
		rotated.Lapsed, err = c.lapse(reason)
	}
	return rotated, err
}

// inForce fails with ErrOtherSecret once the secret has been rotated.
func (k keyring) inForce(tx Tx) error {
	stored, err := tx.Settings().Get(settingSecretCheck)
	if err == nil && stored != k.check {
		return ErrOtherSecret
	}
	return err
}

// Outdated is closed when Run has ended because the secret was rotated. The node should stop.
func (e *Engine) Outdated() <-chan struct{} { return e.outdated }

func (k keyring) wrapper() (cipher.AEAD, error) {
	key, _ := hex.DecodeString(mac(k.audit, "wrap")) // mac gives hex.
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// writeRetired stores the earlier secrets' hashing keys, encrypted. They sign nothing.
func (k keyring) writeRetired(tx Tx) error {
	wrapper, err := k.wrapper()
	if err != nil {
		return err
	}
	var plain []byte
	for _, old := range k.retired {
		plain = append(plain, old.digest...)
	}
	return tx.Settings().Set(settingRetiredKeys, hex.EncodeToString(wrapper.Seal(nil, nil, plain, nil)))
}

func (k keyring) readRetired(tx Tx) (retired []keyring, err error) {
	stored, err := setting(tx, settingRetiredKeys)
	if stored == "" || err != nil {
		return nil, err
	}
	wrapper, err := k.wrapper()
	if err != nil {
		return nil, err
	}
	sealed, hexErr := hex.DecodeString(stored)
	plain, err := wrapper.Open(nil, nil, sealed, nil)
	if err := cmp.Or(hexErr, err); err != nil {
		return nil, fmt.Errorf("the setting %s in the database is damaged (%w): restore a backup", settingRetiredKeys, err)
	}
	for digest := range slices.Chunk(plain, len(k.digest)) {
		retired = append(retired, keyring{digest: digest})
	}
	return retired, nil
}

// hashes is hash under the secret in force, and then under each earlier one, so that what was stored before a rotation is recognised.
func (k keyring) hashes(parts ...string) []string {
	all := []string{k.hash(parts...)}
	for _, old := range k.retired {
		all = append(all, old.hash(parts...))
	}
	return all
}
