package web

import (
	"strconv"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/ledger"
)

const (
	artifactsPerPage = 24
	// shownParam tells a live update which version's text the page holds.
	shownParam = "shown"
)

func showArtifacts(v *visit) error {
	found, err := v.feed.Artifacts(v.ctx, v.actor, v.query("agent"), review.Paging{Cursor: v.query("cursor"), Limit: artifactsPerPage}, false)
	shown := interest{paced: topicKinds("", ledger.EventsArtifact, ledger.EventsQuestion, ledger.EventsAnswer)}
	return showList(v, "artifacts", shown, found, err)
}

type artifactPage struct {
	*review.Artifact
	// Outdated says that the page holds the text of an earlier version.
	Outdated bool
	BadgeURL string
	Reviews  []*review.Review
	Pager    pager
}

func showArtifact(v *visit) error {
	a, err := v.feed.Artifact(v.ctx, v.actor, v.r.PathValue("type"), v.r.PathValue("id"))
	if err != nil {
		return err
	}
	reviews, err := v.engine.List(v.ctx, v.actor, review.Filter{Agent: a.Agent, LinkType: a.Type, LinkID: a.ID, Paging: v.paging()})
	if err != nil {
		return err
	}
	version, source := strconv.Itoa(a.Version), v.r.URL.Query()
	outdated := v.live() && source.Has(shownParam) && source.Get(shownParam) != version
	source.Set(shownParam, version)
	return v.show("artifact", frame{
		Title: clip.Runes(a.Title, 60), Section: "artifacts", Source: artifactPath(a.Type, a.ID) + "?" + source.Encode(),
		Interest: interest{subject: append(topicReviewsOf(a.Agent), topicArtifact(a.Type+"/"+a.ID))},
		Page:     artifactPage{Artifact: a, Outdated: outdated, BadgeURL: v.engine.URLs().Badge(a), Reviews: reviews.Items, Pager: v.pager(reviews.Next)},
	})
}
