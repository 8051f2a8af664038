package upkeep

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/plural"
	"github.com/countersign-bot/countersign/review/refuse"
)

// Rotated is what came of a change of the secret. Agents have to send the superseded actions again.
type Rotated struct{ review.Lapsed }

func (r Rotated) String() string {
	return "Superseded " + plural.Count(r.Superseded, "held action") + ". " + r.Lapsed.String()
}

// RotateSecret puts a new secret in force in one transaction, for the operator. From then on nothing with the
// old one can write, this keeper included. The new secret vouches for the chain so far, so the record has to
// verify first, unless despiteFindings.
func (k *Keeper) RotateSecret(ctx context.Context, actor identity.Actor, secret string, despiteFindings bool) (rotated Rotated, err error) {
	next, err := k.keys.Successor(secret)
	if err := cmp.Or(actor.MustBeOperator(), err); err != nil {
		return rotated, err
	}
	verified, err := k.verify(ctx, nil)
	if err != nil {
		return rotated, err
	}
	err = k.maintain(ctx, func(j *job) error {
		v := verified
		a, err := j.freeze(&v)
		if err != nil {
			return err
		}
		if v.Found > 0 && !despiteFindings {
			return refuse.Invalid("The record does not verify, and the new secret would vouch for it. %s See `countersign audit verify`, keep an export as evidence, and then rotate with --despite-findings.", v.Findings[0])
		}
		j.keys, a.Vouched = next, v.Head
		if err := cmp.Or(next.PutInForce(j.Settings()), next.WriteAnchor(j.Settings(), a)); err != nil {
			return err
		}
		// Held actions, approvals and grants are found by hashes under the old secret.
		rotated.Lapsed, err = j.lapse(review.Lapse{Reason: "The server's secret was rotated.", Held: true})
		detail := fmt.Sprintf("%s The record had %s up to event %d.", rotated, plural.Count(v.Found, "finding"), v.Head.Seq)
		j.record(ledger.Event{Type: ledger.EventMaintenance, Summary: "Rotated the secret", Detail: detail})
		return err
	})
	return rotated, err
}

// freeze stops all other writers, seals what they wrote, and extends a verification to the events that came after it.
func (j *job) freeze(v *Verification) (ledger.Anchor, error) {
	if err := cmp.Or(j.Lock(anchorLock), j.keys.Freeze(j)); err != nil {
		return ledger.Anchor{}, err
	}
	a, err := j.keys.ReadAnchor(j.Settings())
	if err != nil && (v.Found == 0 || !errors.Is(err, ledger.ErrForgedAnchor)) {
		return a, err
	}
	for filed, err := range sealedAfter(j.Audit(), v.Head.Seq) {
		if err != nil {
			return a, err
		}
		if fault := j.keys.LinkFault(a, v.Head, filed.Entry); fault != "" {
			v.find("%s", fault)
		}
		v.Head = filed.Checkpoint()
	}
	return a, nil
}
