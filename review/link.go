package review

import (
	"time"

	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/refuse"
)

// linkGrace is how soon after asking an agent may register the linked text without that counting as an edit.
const linkGrace = 5 * time.Second

// Link ties a review to a note or document, registered or not.
type Link struct {
	Type string `json:"type"`
	ID   string `json:"id"`
	// Version is the one that an answer is about, or 0 if none is registered. It follows the artifact while
	// the review is open. Title, URL and Digest, a hash of the text, belong to it.
	Title   string `json:"title,omitempty"`
	URL     string `json:"url,omitempty"`
	Version int    `json:"version,omitempty"`
	Digest  string `json:"digest,omitempty"`
	// Edited says that the artifact was changed, or registered late, while the review was open.
	Edited bool `json:"edited,omitempty"`
	// Kept is the text that was answered. It is stored here once the artifact has moved on.
	Kept string `json:"kept,omitempty"`

	// Body is the text of Version, and Lost says that it is no longer stored. Only Engine.Get and Engine.Wait fill them.
	Body string `json:"-"`
	Lost bool   `json:"-"`
}

func (a *Artifact) link() *Link {
	return &Link{Type: a.Type, ID: a.ID, Title: a.Title, URL: a.URL, Version: a.Version, Digest: ledger.Digest(a.Body)}
}

// EditWarning words what Edited says. A link in format 1 has no digest, and stayed at its version through an edit.
func (l *Link) EditWarning() string {
	if l.Version == 1 && l.Digest != "" {
		return "The linked " + l.Type + " was registered after this was asked."
	}
	return "The linked " + l.Type + " was edited after this was asked."
}

// KeptWhole reports whether the kept text, if there is one, is the one that was answered.
func (l *Link) KeptWhole() bool {
	return l == nil || l.Kept == "" || l.Digest == "" || ledger.Digest(l.Kept) == l.Digest
}

// linkedArtifact is nil unless the review links to an artifact that its own agent registered.
func linkedArtifact(tx Reader, r *Review) (*Artifact, error) {
	if r.Link == nil {
		return nil, nil
	}
	a, err := refuse.OrNil(tx.Artifacts().Get(r.Link.Type, r.Link.ID))
	if a == nil || a.Agent != r.Agent {
		return nil, err
	}
	return a, nil
}

// resolveLink notes which version a new review is about. The review of a private artifact is private too.
func (c *commit) resolveLink(r *Review) error {
	a, err := linkedArtifact(c.Reader(), r)
	if a != nil && !keyViewer(c.actor.Key).Sees(a.Readers) {
		return refuse.Invalid("The %s %q belongs to another agent. Link to one of your own.", a.Type, a.ID)
	}
	if a != nil {
		r.Link, r.Private = a.link(), r.Private || a.Private
	}
	return err
}

// readLinkedText fills in the text of the version that a review is about.
func readLinkedText(tx Reader, r *Review) error {
	l := r.Link
	if l == nil || l.Version == 0 {
		return nil
	}
	if l.Body = l.Kept; l.Kept != "" {
		return nil
	}
	a, err := linkedArtifact(tx, r)
	if a != nil && a.Version == l.Version {
		l.Body = a.Body
	} else {
		l.Lost = l.Digest != ledger.Digest("")
	}
	return err
}

// relink follows an edit: open reviews move on to the new version, and answered ones keep the text that was answered.
func (c *commit) relink(earlier, now *Artifact) error {
	for listed, err := range AllReviews(c.Reviews(), Query{Agent: now.Agent, LinkType: now.Type, LinkID: now.ID}) {
		if err != nil {
			return err
		}
		if !listed.Open() && listed.Link.Version != earlier.Version {
			continue
		}
		r, err := c.lockIfKept(listed.ID)
		switch {
		case err != nil || r == nil:
		case r.Open():
			err = c.moveLink(r, now)
		case r.Answer != nil && r.Link.Version == earlier.Version && earlier.Body != "":
			r.Link.Kept = earlier.Body
			err = c.Reviews().Update(r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// moveLink makes an open review one about the artifact as it now stands, which has to be read anew.
func (c *commit) moveLink(r *Review, a *Artifact) error {
	withTheAsk := r.Link.Version == 0 && c.now.Sub(r.CreatedAt) <= linkGrace
	r.Link, r.Version = a.link(), r.Version+1
	r.Link.Edited = !withTheAsk
	return c.amend(r, r.Link.EditWarning())
}

// followLink catches up with an edit that the review has missed, as one stored in format 1 may have.
func (c *commit) followLink(r *Review) error {
	a, err := linkedArtifact(c.Reader(), r)
	if a == nil || a.Version == r.Link.Version {
		return err
	}
	return c.moveLink(r, a)
}
