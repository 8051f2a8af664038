package web

import (
	"slices"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
)

// waitingChange is an admin change that waits for a second admin, as Settings shows it beside what it is about.
type waitingChange struct {
	*review.Review
	// Mine says that the reader proposed it, and so can withdraw it. Back is where that leads.
	Mine bool
	Back string
}

// waitingChanges has methods by which a template picks those for each place.
type waitingChanges []waitingChange

func (v *visit) waitingChanges(back string) (waitingChanges, error) {
	reviews, err := v.engine.WaitingChanges(v.ctx, v.actor)
	var changes waitingChanges
	for _, r := range reviews {
		changes = append(changes, waitingChange{r, r.SentBy(v.actor.Person), back})
	}
	return changes, err
}

func (w waitingChanges) where(keep func(*review.AdminChange) bool) waitingChanges {
	return slices.DeleteFunc(slices.Clone(w), func(r waitingChange) bool { return !keep(r.Change) })
}

// tabOf is the path of the tab that a change belongs on.
func tabOf(c *review.AdminChange) string {
	switch {
	case c.Policy != "":
		return policyPath
	case c.Key != nil:
		return keysPath
	}
	return peoplePath
}

func (w waitingChanges) onTab(path string) waitingChanges {
	return w.where(func(c *review.AdminChange) bool { return tabOf(c) == path })
}

// About is for a person's row.
func (w waitingChanges) About(p *identity.Person) waitingChanges {
	return w.where(func(c *review.AdminChange) bool { return c.About(p) })
}

// OfAgent is for a key's row.
func (w waitingChanges) OfAgent(agent string) waitingChanges {
	return w.where(func(c *review.AdminChange) bool { return c.Key != nil && c.Key.Agent == agent })
}

// BesidesPeople has those that no row of the page shows, such as an addition.
func (w waitingChanges) BesidesPeople(rows []personForm) waitingChanges {
	return w.where(func(c *review.AdminChange) bool {
		return !slices.ContainsFunc(rows, func(row personForm) bool { return c.About(row.Person) })
	})
}

// BesidesKeys has those whose key is on another page.
func (w waitingChanges) BesidesKeys(rows []keyView) waitingChanges {
	return w.where(func(c *review.AdminChange) bool {
		return !slices.ContainsFunc(rows, func(row keyView) bool { return row.Agent == c.Key.Agent })
	})
}

func withdrawChange(v *visit) error {
	if _, err := v.engine.Withdraw(v.ctx, v.actor, v.r.PathValue("id")); err != nil {
		return v.retry(err, showReview)
	}
	return v.done(localPath(v.posted("back")), "You withdrew the change.")
}

// waitingMessage says to the admin who saved a change why nothing has changed.
func (v *visit) waitingMessage(a review.Applied) string {
	switch {
	case !a.Joined:
		return "Nothing has changed yet: a second admin has to approve this."
	case a.Pending.SentBy(v.actor.Person):
		return "You proposed this already, and it still waits for a second admin."
	}
	return a.Pending.Starter.Name + " proposed this already. Saving it again is no approval, so nothing has changed yet: approve it below."
}
