package webhook

import (
	"context"
	"fmt"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/form"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/sheet"
)

func (a *API) getSheet(ctx context.Context, actor identity.Actor, p *byID, _ *none) (*client.Sheet, error) {
	r, err := a.engine.Get(ctx, actor, p.ID)
	if err != nil {
		return nil, err
	}
	standing, err := a.engine.Standing(ctx, actor, r)
	if err != nil {
		return nil, err
	}
	return new(a.wire.sheet(r, standing)), nil
}

func (w wire) sheet(r *review.Review, standing review.Standing) client.Sheet {
	s := sheet.Of(r, w.engine.Identity().Platforms())
	out := client.Sheet{
		ID: r.ID, URL: w.engine.URLs().Review(r.ID), Version: r.Version, Headline: s.Headline.String(), State: s.State,
		Entries: w.entries(r, s.Entries),
		Choices: each(s.Choices, func(c sheet.Choice) client.SheetChoice {
			return client.SheetChoice{Label: c.Label, Note: c.Note, Outcome: string(c.Outcome)}
		}),
		Edited: r.Held != nil && r.Held.Edit != nil,
	}
	if offer := sheet.GrantOffer(r, standing); offer.Exact != nil {
		out.Grants = &client.SheetGrants{
			Exact: w.entries(r, offer.Exact), Wide: w.entries(r, offer.Wide), Bounds: w.entries(r, offer.Bounds),
			Timed: w.entries(r, offer.Timed), Always: w.entries(r, offer.Always),
		}
	}
	if r.Open() {
		out.FormFields, out.Editable = wireFields(r.Form), wireFields(r.EditForm())
	}
	return out
}

func wireFields(asked *form.Form) []client.SheetField {
	if asked == nil {
		return nil
	}
	return each(asked.Fields, func(f form.Field) client.SheetField {
		return client.SheetField{Name: f.Name, Type: string(f.Type), Rules: f.Rules(), Value: f.Default}
	})
}

func (w wire) entries(r *review.Review, entries []sheet.Entry) []client.SheetEntry {
	var out []client.SheetEntry
	for _, e := range entries {
		if e.Form == sheet.File {
			continue // The review itself has the files.
		}
		entry := client.SheetEntry{Part: string(e.Part), Form: string(e.Form), Tone: string(e.Tone), Name: e.Name, Label: e.Label, Text: e.Text, At: e.At.UTC()}
		if e.Ref.Review != "" {
			entry.URL = w.engine.URLs().Review(e.Ref.Review)
		}
		if attached := e.Ref.Attachment; attached != nil {
			entry.URL = fmt.Sprintf("%s/api/v1/reviews/%s/attachments/%d", w.engine.URLs().Base, r.ID, attached.Position)
		}
		out = append(out, entry)
	}
	return out
}
