package review

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/privacy"
	"github.com/countersign-bot/countersign/review/refuse"
)

// The types of artifact.
const (
	ArtifactNote     = "note"
	ArtifactDocument = "document"
)

// MaxArtifactBody is in code points.
const MaxArtifactBody = 200000

// ArtifactState is how the reviews that link to an artifact stand. It is empty when none counts.
type ArtifactState string

// The states of an artifact.
const (
	ArtifactUnderReview      ArtifactState = "under_review"
	ArtifactApproved         ArtifactState = "approved"
	ArtifactDenied           ArtifactState = "denied"
	ArtifactChangesRequested ArtifactState = "changes_requested"
)

// ArtifactContent is what an agent writes. Body is Markdown.
type ArtifactContent struct {
	Title string `json:"title"`
	URL   string `json:"url,omitempty"`
	Body  string `json:"body,omitempty"`
	// Private is settled when the artifact is registered.
	Private bool `json:"private,omitempty"`
}

// Artifact is a note or document that an agent registered.
type Artifact struct {
	Type string `json:"type"`
	ID   string `json:"id"`
	// Agent is its author.
	Agent string `json:"agent"`
	ArtifactContent
	// Readers is its agent's owner, if it is private. Those who may read a review of it can open it too.
	Readers privacy.Circle `json:"readers,omitempty"`
	Version int            `json:"version"`
	// Fingerprint is a keyed hash of the raw content, so that a change to a masked part counts as an edit.
	Fingerprint string    `json:"fingerprint"`
	BadgeToken  string    `json:"badge_token"`
	CreatedAt   time.Time `json:"created_at"`
	UpdatedAt   time.Time `json:"updated_at"`

	// State and ReviewID are worked out from its reviews whenever it is read.
	State    ArtifactState `json:"-"`
	ReviewID string        `json:"-"`
	// Omitted is set where a list gave only the Brief of a long artifact. It is the size of the whole one, in bytes.
	Omitted int `json:"-"`
}

// Brief is a copy of an artifact with no more of its body than a preview needs.
func (a *Artifact) Brief() *Artifact {
	const previewRunes = 1200
	b := *a
	b.Body = clip.Runes(a.Body, previewRunes)
	return &b
}

func checkArtifactName(typeField, artifactType, idField, id string) error {
	if artifactType != ArtifactNote && artifactType != ArtifactDocument {
		return refuse.Invalid("%s is %q. Use note or document, together with %s.", typeField, clip.Line(artifactType, 40), idField)
	}
	if id == "." || id == ".." {
		return refuse.Invalid("%s is %q, which browsers drop from a link. Give another ID.", idField, id)
	}
	return cmp.Or(input.Required(input.Text(idField, id, input.MaxID)), input.Identifier(idField, id))
}

func (a ArtifactContent) check() error {
	if err := cmp.Or(input.Required(input.Text("title", a.Title, maxTitle)), input.Fit(input.Text("url", a.URL, maxURL), input.Text("body", a.Body, MaxArtifactBody))); err != nil {
		return err
	}
	if link, err := url.Parse(a.URL); a.URL != "" && (err != nil || link.Host == "" || link.User != nil || link.Scheme != "https" && link.Scheme != "http") {
		return refuse.Invalid("url is no web address. Give one that starts with https:// or http:// and has no user name, or leave it out.")
	}
	return nil
}

// PutArtifact registers or edits an agent's own artifact. An edit takes an approval away.
func (e *Engine) PutArtifact(ctx context.Context, actor identity.Actor, artifactType, id string, content ArtifactContent) (*Artifact, error) {
	if err := cmp.Or(actor.MustBeAgent(), checkArtifactName("type", artifactType, "id", id), content.check()); err != nil {
		return nil, err
	}
	fingerprints := e.keys.Hashes(content.Title, content.URL, content.Body)
	content = ArtifactContent{Title: mask.Text(content.Title), URL: mask.Text(content.URL), Body: mask.Text(content.Body), Private: content.Private}
	return produce(ctx, e, actor, func(c *commit) (*Artifact, error) {
		if err := cmp.Or(c.lockAgent(), c.lock("artifact/"+artifactType+"/"+id)); err != nil {
			return nil, err
		}
		stored, err := refuse.OrNil(c.Artifacts().Get(artifactType, id))
		if err != nil {
			return nil, err
		}
		a := cmp.Or(stored, &Artifact{Type: artifactType, ID: id, Agent: actor.Key.Agent, BadgeToken: strings.ToLower(rand.Text()), CreatedAt: c.now})
		if a.Agent != actor.Key.Agent || !keyViewer(actor.Key).Sees(a.Readers) {
			return nil, refuse.With(refuse.CodeNotEligible, "The %s %q belongs to another agent. Choose another ID.", artifactType, id)
		}
		if err := c.settlePrivacy(a, content.Private); err != nil {
			return nil, err
		}
		if !slices.Contains(fingerprints, a.Fingerprint) {
			earlier := *a
			a.ArtifactContent, a.Fingerprint = content, fingerprints[0]
			a.Private = a.Readers != nil
			if err := c.saveArtifact(a); err != nil {
				return nil, err
			}
			if err := c.relink(&earlier, a); err != nil {
				return nil, err
			}
		}
		return a, a.ReadState(c.Reviews(), keyViewer(actor.Key))
	})
}

func (c *commit) saveArtifact(a *Artifact) error {
	a.Version, a.UpdatedAt = a.Version+1, c.now
	event := ledger.Event{Type: ledger.EventArtifactEdited, Agent: a.Agent, Subject: a.Type + "/" + a.ID, Summary: a.Title, Version: a.Version, Shown: ledger.Digest(a.Body), Private: a.Readers}
	if a.Version == 1 {
		if event.Type = ledger.EventArtifactWritten; a.Type == ArtifactNote {
			event.Type = ledger.EventNoteWritten
		}
	}
	c.record(event)
	return c.Artifacts().Save(a)
}

// ReadState fills in State and ReviewID, from an open review or else from the last decision that the viewer may read. An
// approval or a denial counts only for the version that it was given on.
func (a *Artifact) ReadState(reviews Lister, viewer privacy.Viewer) error {
	var last *Review
	for r, err := range AllReviews(reviews, Query{For: &viewer, Agent: a.Agent, LinkType: a.Type, LinkID: a.ID}) {
		switch {
		case err != nil:
			return err
		case r.Open() || r.Withheld():
			a.State, a.ReviewID = ArtifactUnderReview, r.ID
			return nil
		case r.Outcome() != "" && (last == nil || r.ClosedAt.After(last.ClosedAt)):
			last = r
		}
	}
	switch {
	case last == nil:
	case last.Outcome() == Approved && last.Link.Version == a.Version:
		a.State, a.ReviewID = ArtifactApproved, last.ID
	case last.Outcome() == Denied && last.Link.Version == a.Version:
		a.State, a.ReviewID = ArtifactDenied, last.ID
	case last.Outcome() == ChangesRequested:
		a.State, a.ReviewID = ArtifactChangesRequested, last.ID
	}
	return nil
}
