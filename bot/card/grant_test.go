package card

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/policy/facts"
)

func (g inventor) wideScope() *policy.WideScope {
	return &policy.WideScope{Entries: []policy.WideEntry{{Kind: facts.EditsFolder, Name: g.text(3000)}}}
}

func TestGrantsKeepTheBoundsOfACard(t *testing.T) {
	at := time.Date(2026, 12, 25, 12, 0, 0, 0, time.UTC)
	for seed := range uint64(60) {
		g := inventor{rand.New(rand.NewPCG(seed, 2))}
		var grants []*review.Grant
		for i := range 12 {
			grants = append(grants, &review.Grant{
				ID: fmt.Sprint("grt_", i, sampleID), ReviewID: fmt.Sprint(sampleID, i), Agent: strings.Repeat("_", 64), By: identity.PersonRef{Name: g.text(100)},
				Session: g.text(200), Device: g.text(200), Workspace: g.text(900), Wide: g.wideScope(), Span: GrantSpans()[i%6], Uses: 1e6, LastUsedAt: at, ExpiresAt: at,
			})
		}
		var found []string
		for page := range grants {
			found = append(found, flaws(*Grants(grants, "", page, "That grant has ended."), true)...)
		}

		r := &review.Review{ID: sampleID, Kind: review.KindAction, Status: review.StatusAnswered, Version: 1, ClosedAt: at, Held: g.held()}
		r.Answer = &review.Answer{By: g.text(100), Outcome: review.Approved, Comment: g.text(2000)}
		r.Held.WideScope, r.Held.GrantWide = g.wideScope(), true
		found = slices.Concat(found, flaws(Read(r, web()).Card(), false), flaws(*Confirmation(r), true))
		r.Held.GrantNote, r.Answer.Comment = "", ""
		for _, by := range grants {
			r.Held.ReleasedBy = append(r.Held.ReleasedBy, review.ReleasingGrant{By: by.By.Name, Scope: by.Covers(), Span: by.Span, ReviewID: by.ReviewID})
		}
		if found = slices.Concat(found, flaws(Read(r, web()).Card(), false), flaws(*StandingAnswer(r), true)); len(found) > 0 {
			t.Fatalf("seed %d: %s", seed, strings.Join(found, "\n"))
		}
	}
}

func TestAWideScopeIsGrantedOnlyAfterItsLastPage(t *testing.T) {
	wide := &policy.WideScope{Entries: []policy.WideEntry{{Kind: facts.EditsFolder, Name: "/" + strings.Repeat("Ж", 6000)}}}
	r := &review.Review{ID: sampleID, Kind: review.KindAction, Status: review.StatusOpen, Version: 1, Held: &review.Held{Scope: &review.Scope{Digest: "d"}, WideScope: wide}}
	c, letters := controlOf(VerbOfferWide, r), 0
	for more := true; more; {
		page := Read(r, web()).GrantOffer(c, review.Standing{CanApprove: true, CanGrantAlways: true})
		for _, block := range page.Blocks {
			letters += strings.Count(block.Text, "Ж")
		}
		if more = page.Menu == nil; len(flaws(*page, true)) > 0 || len(page.Buttons) > 3 {
			t.Fatalf("the page has the flaws %q and the buttons %+v", flaws(*page, true), page.Buttons)
		}
		c, _ = ParseControl(slices.Concat(page.Menu, page.Buttons)[0].Control)
	}
	if letters != 6000 || c.Verb != VerbGrantWide {
		t.Errorf("%d letters came before the button %+v", letters, c)
	}
}
