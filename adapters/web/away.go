package web

import (
	"cmp"
	"time"

	"github.com/countersign-bot/countersign/review/identity"
)

// absenceForm is the part of the account page that starts and ends an absence.
type absenceForm struct {
	// Current is nil unless they are away.
	Current *identity.Absence
	// Until and StandIn fill the form, with what was typed if it was refused.
	Until, StandIn, Today string
	Colleagues            []string
}

// maxSuggested bounds the names that the stand-in's field suggests. Any other can be typed.
const maxSuggested = 200

func (v *visit) absenceForm() (absenceForm, error) {
	me, now := v.actor.Person, v.engine.Now()
	form := absenceForm{Until: v.posted("until"), StandIn: v.posted("stand-in"), Today: now.Format(time.DateOnly)}
	if me.AwayAt(now) {
		form.Current, form.Until = &me.Away, cmp.Or(form.Until, me.Away.Until.Format(time.DateOnly))
		if !v.r.PostForm.Has("stand-in") {
			form.StandIn = me.Away.StandIn.Name
		}
	}
	people, err := v.engine.Identity().People(v.ctx, v.actor)
	for _, p := range people {
		if p.ID != me.ID && len(form.Colleagues) < maxSuggested {
			form.Colleagues = append(form.Colleagues, p.Name)
		}
	}
	return form, err
}

func goAway(v *visit) error {
	if _, err := v.engine.Identity().GoAway(v.ctx, v.actor, v.posted("until"), v.posted("stand-in")); err != nil {
		return v.retry(err, showAccount)
	}
	return v.done(accountPath, "Saved. You get no pings while you are away.")
}

func comeBack(v *visit) error {
	if err := v.engine.Identity().ComeBack(v.ctx, v.actor); err != nil {
		return v.retry(err, showAccount)
	}
	return v.done(accountPath, "Welcome back. You get your pings again.")
}
