package review

import (
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/plural"
)

// Lapse is an event after which no earlier approval may be trusted: a restore, or a new secret.
type Lapse struct {
	// Reason is the sentence that agents and approvers are told.
	Reason string
	// Held also supersedes the actions that still wait.
	Held bool
}

// Lapsed counts what a Lapse put out of force.
type Lapsed struct{ Superseded, Approvals, Grants int }

// Apply voids every unspent approval and ends every grant, in the caller's transaction. It needs no
// open engine, since a restore has none. The caller has to store the events that it returns.
func (l Lapse) Apply(tx Tx, config Config) (lapsed Lapsed, events []ledger.Event, err error) {
	e := &Engine{config: config.WithDefaults()}
	c := &commit{Tx: tx, engine: e, actor: identity.Operator(), now: e.Now()}
	if l.Held {
		lapsed.Superseded, err = c.supersedeHeld(l.Reason + " Send the action again.")
	}
	if err == nil {
		lapsed.Approvals, err = c.voidUnspent(l.Reason)
	}
	if err == nil {
		err = c.endGrants("", "", func(*Grant) bool {
			lapsed.Grants++
			return true
		}, l.Reason)
	}
	return lapsed, c.events, err
}

func (c *commit) supersedeHeld(reason string) (superseded int, err error) {
	for r, err := range AllReviews(c.Reviews(), Query{Status: StatusOpen, Kinds: []Kind{KindAction}}) {
		if err == nil {
			r, err = c.lockAndExpire(r.ID)
		}
		if err == nil && r.Open() {
			superseded++
			err = c.supersede(r, reason)
		}
		if err != nil {
			return superseded, err
		}
	}
	return superseded, nil
}

func (c *commit) voidUnspent(reason string) (voided int, err error) {
	for listed, err := range AllReviews(c.Reviews(), Query{Kinds: []Kind{KindAction}, Outcome: Approved}) {
		if err == nil && listed.Spendable() {
			if listed, err = c.lockIfKept(listed.ID); err == nil && listed != nil {
				voided++
				err = c.retire(listed, reason)
			}
		}
		if err != nil {
			return voided, err
		}
	}
	return voided, nil
}

func (l Lapsed) String() string {
	return "Voided " + plural.Count(l.Approvals, "unspent approval") + " and ended " + plural.Count(l.Grants, "grant") + "."
}
