package web

import (
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/sheet"
)

const grantsPath = "/grants"

// grantOffer is a sheet.Offer, ready to draw.
type grantOffer struct {
	Exact, Wide, Bounds, Timed, Always []block
	Spans                              []option
}

// grantOfferOf is nil unless a reader of this standing can give a grant.
func grantOfferOf(r *review.Review, standing review.Standing) *grantOffer {
	terms := sheet.GrantOffer(r, standing)
	if !standing.CanGrant {
		return nil
	}
	offer := &grantOffer{
		Exact: blocksOf(r, terms.Exact), Wide: blocksOf(r, terms.Wide), Bounds: blocksOf(r, terms.Bounds),
		Timed: blocksOf(r, terms.Timed), Always: blocksOf(r, terms.Always),
	}
	for _, span := range review.GrantSpans() {
		offer.Spans = append(offer.Spans, option{string(span), sheet.SpanTitle(span)})
	}
	return offer
}

type grantsPage struct {
	Grants []*review.Grant
	List   listing
}

func showGrants(v *visit) error {
	grants, err := v.engine.Grants(v.ctx, v.actor, "", "")
	if err != nil {
		return err
	}
	rows := make([]row[*review.Grant], len(grants))
	for i, g := range grants {
		// The reader's own come first. Within an agent's, "Always" sorts before "For".
		group := "1"
		if g.By.ID == v.actor.Person.ID {
			group = "0"
		}
		l := sheet.ListedGrant(g)
		key := group + " " + g.Agent + " " + l.Length + " " + g.ID
		rows[i] = row[*review.Grant]{g, key, []string{g.Agent, g.Session, g.Device, g.Workspace, g.By.Name, g.Covers(), l.Length, l.Reach}}
	}
	var page grantsPage
	page.Grants, page.List = browse(v, grantsPath, rows)
	// A use is a call, or the release of a review.
	shown := interest{paced: topicKinds("", ledger.EventsSession, ledger.EventsToolCall, ledger.EventsAnswer)}
	return v.show("grants", frame{Title: "Grants", Section: "grants", Source: page.List.At(grantsPath), Interest: shown, Page: page})
}

func revokeGrant(v *visit) error {
	if _, err := v.engine.RevokeGrant(v.ctx, v.actor, v.r.PathValue("id")); err != nil {
		return err
	}
	return v.done(localPath(v.posted("back")), "The grant has ended.")
}
