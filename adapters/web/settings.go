package web

import (
	"cmp"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/feed"
)

const keysPath = "/settings"

// settingsPage is one tab of the settings.
type settingsPage[T any] struct {
	Tabs []tab
	Tab  T
}

func showSettings[T any](v *visit, name, title, path string, content T) error {
	tabs := []tab{
		{Label: "Keys", Href: keysPath}, {Label: "People", Href: peoplePath}, {Label: "Grants", Href: "/settings/grants"},
		{Label: "Policy", Href: policyPath}, {Label: "Surfaces", Href: "/settings/surfaces"},
	}
	for i := range tabs {
		tabs[i].Current = tabs[i].Href == path
	}
	shown := map[string]interest{
		"grants": {paced: topicKinds("", review.EventsSession)},
		// A delivery follows each of these, and may fail.
		"surfaces": {paced: topicReviewsOf("")},
	}[name]
	return v.show(name, frame{Title: title, Section: "settings", Source: path, Interest: shown, Page: settingsPage[T]{tabs, content}})
}

// applied leads to the review that waits for a second admin, or else back to the settings.
func (v *visit) applied(a review.Applied, path, message string) error {
	switch {
	case a.Pending != nil:
		path, message = reviewPath(a.Pending.ID), "Nothing has changed yet: a second admin has to approve this."
	case a.Change != nil && a.Change.Diff == "":
		message = "There was nothing to change."
	}
	return v.done(path, strings.Join(append([]string{message}, a.Warnings...), " "))
}

type keysTab struct {
	Instance, Named, Revoked []*review.Key
	People                   []*review.Person
	NamedKeys                bool
	// Created is set on the one page that shows a new key.
	Created review.NewKey
	URL     string
}

func showKeys(v *visit) error { return v.drawKeys(review.NewKey{}) }

func (v *visit) drawKeys(created review.NewKey) error {
	keys, keysErr := v.engine.Identity().Keys(v.ctx, v.actor)
	people, peopleErr := v.engine.Identity().People(v.ctx, v.actor)
	if err := cmp.Or(keysErr, peopleErr); err != nil {
		return err
	}
	t := keysTab{People: people, NamedKeys: v.engine.Enabled(review.FeatureNamedKeys), Created: created, URL: v.engine.URLs().Base}
	slices.SortStableFunc(keys, func(a, b *review.Key) int { return cmp.Compare(a.Agent, b.Agent) })
	for _, key := range keys {
		switch {
		case key.Revoked():
			t.Revoked = append(t.Revoked, key)
		case key.Agent == review.InstanceAgent:
			t.Instance = append(t.Instance, key)
		default:
			t.Named = append(t.Named, key)
		}
	}
	return showSettings(v, "keys", "Keys", keysPath, t)
}

// ownership reads a list whose values are "service", or "person:" and a name.
func (v *visit) ownership() review.Ownership {
	if name, ok := strings.CutPrefix(v.posted("owner"), "person:"); ok {
		return review.Ownership{Owner: name}
	}
	return review.Ownership{Service: v.posted("owner") == "service"}
}

func createKey(v *visit) error {
	created, err := v.engine.CreateKey(v.ctx, v.actor, review.KeySpec{
		Agent: v.posted("agent"), Ownership: v.ownership(), Harness: v.posted("harness") != "", Replace: v.posted("replace") != "",
	})
	if err != nil {
		return v.retry(err, showKeys)
	}
	return v.drawKeys(created)
}

func revokeKey(v *visit) error {
	if err := v.engine.RevokeKey(v.ctx, v.actor, v.posted("of"), v.posted("harness-only") != ""); err != nil {
		return v.retry(err, showKeys)
	}
	return v.done(keysPath, "Revoked. It stopped working at once.")
}

func setKeyOwner(v *visit) error {
	a, err := v.engine.SetKeyOwner(v.ctx, v.actor, v.posted("of"), v.ownership())
	if err != nil {
		return v.retry(err, showKeys)
	}
	return v.applied(a, keysPath, "The owner has changed.")
}

func showGrants(v *visit) error {
	grants, err := v.engine.Grants(v.ctx, v.actor, "", "")
	if err != nil {
		return err
	}
	return showSettings(v, "grants", "Grants", "/settings/grants", grants)
}

// surfaceView counts a surface as well only if it is connected and its cards arrive.
type surfaceView struct {
	bot.Check
	Mark mark
}

func newSurfaceView(check bot.Check, backlog []feed.Backlog) surfaceView {
	switch {
	case !check.OK() && !check.Warning:
		return surfaceView{check, mark{"Failing", "alert", toneBad}}
	case slices.ContainsFunc(backlog, func(b feed.Backlog) bool { return b.Surface == check.Name && b.Failing > 0 }):
		return surfaceView{check, mark{"Deliveries fail", "alert", toneWarn}}
	case check.Warning:
		return surfaceView{check, mark{"Warning", "alert", toneWarn}}
	}
	return surfaceView{check, mark{"Working", "check", toneGood}}
}

type surfacesTab struct {
	Checks  []surfaceView
	Backlog []feed.Backlog
	// Failing holds the failed deliveries, those of one cause together.
	Failing [][]review.Delivery
}

func byCause(failing []review.Delivery) [][]review.Delivery {
	var groups [][]review.Delivery
	for _, d := range failing {
		i := slices.IndexFunc(groups, func(group []review.Delivery) bool { return group[0].Route == d.Route && group[0].Error == d.Error })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], d)
	}
	return groups
}

func showSurfaces(v *visit) error {
	backlog, backlogErr := v.feed.Backlog(v.ctx, v.actor)
	failing, failingErr := v.feed.FailingDeliveries(v.ctx, v.actor)
	if err := cmp.Or(backlogErr, failingErr); err != nil {
		return err
	}
	t := surfacesTab{Backlog: backlog, Failing: byCause(failing)}
	if v.health != nil {
		for _, check := range v.health() {
			t.Checks = append(t.Checks, newSurfaceView(check, backlog))
		}
	}
	return showSettings(v, "surfaces", "Surfaces", "/settings/surfaces", t)
}

func resendDeliveries(v *visit) error {
	for _, id := range v.r.PostForm["id"] {
		// One that is not found has gone out meanwhile.
		if err := v.engine.Resend(v.ctx, v.actor, id); err != nil && review.CodeOf(err) != review.CodeNotFound {
			return v.retry(err, showSurfaces)
		}
	}
	return v.done("/settings/surfaces", "Sending again.")
}
