package web

import (
	"cmp"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/feed"
	"github.com/countersign-bot/countersign/review/plural"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/refuse"
)

// settingsPage is one tab of the settings.
type settingsPage[T any] struct {
	Tabs []tab
	Tab  T
	Gaps []policy.Gap
	// Waiting holds the changes of this tab that wait for a second admin.
	Waiting waitingChanges
}

func showSettings[T any](v *visit, name, title, path string, content T) error {
	tabs := []tab{
		{Label: "Keys", Href: keysPath}, {Label: "People", Href: peoplePath},
		{Label: "Policy", Href: policyPath}, {Label: "Surfaces", Href: "/settings/surfaces"},
	}
	waiting, err := v.waitingChanges(v.place().At(path))
	if err != nil {
		return err
	}
	for i := range tabs {
		tabs[i].Current, tabs[i].Count = tabs[i].Href == path, badgeCount(len(waiting.onTab(tabs[i].Href)))
	}
	gaps, err := v.gaps()
	if err != nil {
		return err
	}
	var shown interest
	if name == "surfaces" {
		shown.paced = topicReviewsOf("") // A delivery follows each of these, and may fail.
	}
	return v.show(name, frame{Title: title, Section: "settings", Source: v.place().At(path), Interest: shown, Page: settingsPage[T]{tabs, content, gaps, waiting.onTab(path)}})
}

// applied leads to the review that waits for a second admin, or else back to the settings.
func (v *visit) applied(a review.Applied, path, message string) error {
	switch {
	case a.Pending != nil:
		path, message = reviewPath(a.Pending.ID), v.waitingMessage(a)
		// That page shows the change's own warnings.
		a.Warnings = slices.DeleteFunc(slices.Clone(a.Warnings), func(w string) bool { return slices.Contains(a.Pending.Change.Warnings, w) })
	case a.Change != nil && a.Change.Diff == "":
		message = "There was nothing to change."
	case a.Change != nil && a.Change.Grants != nil && a.Change.Grants.Ending.Count > 0:
		message += " That ended " + plural.Count(a.Change.Grants.Ending.Count, "live grant") + "."
	}
	return v.done(path, strings.Join(append([]string{message}, a.Warnings...), " "))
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
		if err := v.engine.Resend(v.ctx, v.actor, id); err != nil && refuse.CodeOf(err) != refuse.CodeNotFound {
			return v.retry(err, showSurfaces)
		}
	}
	return v.done("/settings/surfaces", "Sending again.")
}
