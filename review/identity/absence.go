package identity

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
)

const (
	day        = 24 * time.Hour
	maxAbsence = 366 * day
	// momentLayout words the end of an absence where the reader's own zone is unknown.
	momentLayout = "2006-01-02 15:04 MST"
)

// Absence is a time in which a person is not pinged. They can still answer.
type Absence struct {
	Until time.Time `json:"until"`
	// StandIn may answer what the person's own agents ask of them, and nothing else.
	StandIn PersonRef `json:"stand_in,omitzero"`
	// ThroughChat says that a chat account alone named the stand-in, who therefore can't answer for a web_only rule.
	ThroughChat bool `json:"through_chat,omitempty"`
}

// Covers reports whether the absence lasts at a time. It ends by the clock, whenever its record is cleared.
func (a Absence) Covers(now time.Time) bool { return now.Before(a.Until) }

// AwayAt reports whether the person is away at a time.
func (p *Person) AwayAt(now time.Time) bool { return p.Away.Covers(now) }

// endOfAbsence reads a date, which means the end of that day in UTC, or a time with its zone.
func endOfAbsence(text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	until, err := time.Parse(time.RFC3339, strings.ToUpper(text))
	if date, dateErr := time.Parse(time.DateOnly, text); dateErr == nil {
		until, err = date.Add(day-time.Second), nil
	}
	example := now.Add(7 * day).Format(time.DateOnly)
	switch until = until.UTC().Truncate(time.Second); {
	case text == "":
		return until, refuse.Invalid("Say until when you are away. Give your last day away, such as %s.", example)
	case err != nil:
		return until, refuse.Invalid("%q is no date. Give your last day away as year, month and day, such as %s.", clip.Line(text, 40), example)
	case !until.After(now):
		return until, refuse.Invalid("%s has passed. Give a later date, such as %s.", until.Format(momentLayout), example)
	case until.Sub(now) > maxAbsence:
		return until, refuse.Invalid("%s is more than a year from now. Give an earlier date; you can extend it later.", until.Format(time.DateOnly))
	}
	return until, nil
}

// GoAway starts the actor's absence, or replaces it. standIn is a person's name, or empty for none.
func (d *Directory) GoAway(ctx context.Context, actor Actor, until, standIn string) (Absence, error) {
	if err := actor.MustBePerson(); err != nil {
		return Absence{}, err
	}
	end, err := endOfAbsence(until, d.config.Now())
	if err != nil {
		return Absence{}, err
	}
	away, summary := Absence{Until: end}, actor.Name()+" is away until "+end.Format(momentLayout)
	if strings.TrimSpace(standIn) != "" {
		if away.StandIn, err = d.standInNamed(ctx, actor, standIn); err != nil {
			return Absence{}, err
		}
		away.ThroughChat, summary = actor.RestsOnChat(), summary+", and "+away.StandIn.Name+" stands in"
	}
	return away, d.editSelf(ctx, actor, func(tx Tx, p *Person) {
		if p.Away != away {
			p.Away = away
			tx.Record(actor, ledger.Event{Type: ledger.EventAbsence, Subject: p.ID, Summary: summary})
		}
	})
}

func (d *Directory) standInNamed(ctx context.Context, actor Actor, name string) (PersonRef, error) {
	people, err := d.store.Reader(ctx).People().All()
	if err != nil {
		return PersonRef{}, err
	}
	p, unknown := people.Named(name)
	near := people.Find(func(p *Person) bool {
		return slices.Contains(strings.Fields(input.FoldName(p.Name)), input.FoldName(name))
	})
	switch {
	case unknown != nil && near != nil:
		return PersonRef{}, refuse.Invalid("Nobody is named just %q. Give the whole name, such as %q.", clip.Line(name, 70), near.Name)
	case unknown != nil:
		return PersonRef{}, refuse.Invalid("Nobody named %q is registered, so they can't stand in. Name a registered colleague, or nobody.", clip.Line(name, 70))
	case p.ID == actor.Person.ID:
		return PersonRef{}, refuse.Invalid("You can't stand in for yourself. Name a colleague, or nobody.")
	}
	return p.Ref(), nil
}

// ComeBack ends the actor's absence, if they have one.
func (d *Directory) ComeBack(ctx context.Context, actor Actor) error {
	return d.editSelf(ctx, actor, func(tx Tx, p *Person) {
		if p.Away != (Absence{}) {
			p.Away = Absence{}
			tx.Record(actor, ledger.Event{Type: ledger.EventAbsence, Subject: p.ID, Summary: p.Name + " is back"})
		}
	})
}

// settled is a person's absence without what has ended of it, and a line for the record if anything has.
func (r Roster) settled(p *Person, now time.Time) (Absence, string) {
	switch {
	case !p.Away.Until.IsZero() && !p.AwayAt(now):
		return Absence{}, "The absence of " + p.Name + " has ended"
	case p.Away.StandIn.ID != "" && r.ByID(p.Away.StandIn.ID) == nil:
		return Absence{Until: p.Away.Until}, p.Away.StandIn.Name + " was removed, and no longer stands in for " + p.Name
	}
	return p.Away, ""
}

// SettleAbsences puts on record the absences that have run out and the stand-ins who were removed, and returns
// everyone as they are then. It is the node's own work.
func (d *Directory) SettleAbsences(ctx context.Context) (Roster, error) {
	now := d.config.Now()
	people, err := d.store.Reader(ctx).People().All()
	if err != nil || people.Find(func(p *Person) bool { _, ended := people.settled(p, now); return ended != "" }) == nil {
		return people, err
	}
	return produce(ctx, d.store, func(tx Tx) (Roster, error) {
		if err := tx.Lock(AdminLock); err != nil {
			return nil, err
		}
		people, err := tx.People().All()
		for _, p := range people {
			if away, ended := people.settled(p, now); ended != "" && err == nil {
				tx.Record(Server(), ledger.Event{Type: ledger.EventAbsence, Subject: p.ID, Summary: ended})
				p.Away = away
				err = tx.People().Save(p)
			}
		}
		return people, err
	})
}
