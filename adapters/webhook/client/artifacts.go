package client

import (
	"context"
	"net/http"
	"time"
)

// The types of artifact.
const (
	ArtifactNote     = "note"
	ArtifactDocument = "document"
)

// ArtifactRequest registers or edits a note or document.
type ArtifactRequest struct {
	Title   string `json:"title"`
	URL     string `json:"url,omitempty" doc:"Where it lives."`
	Body    string `json:"body,omitempty" doc:"Markdown."`
	Private bool   `json:"private,omitzero" doc:"Only the agent's owner, and those who review it, can see it. Its reviews are private too. It counts when the artifact is first registered."`
}

// Artifact is a registered note or document.
type Artifact struct {
	Type      string    `json:"type" enum:"note,document"`
	ID        string    `json:"id"`
	Agent     string    `json:"agent" doc:"The author, taken from its key."`
	Title     string    `json:"title"`
	URL       string    `json:"url,omitempty"`
	Body      string    `json:"body,omitempty"`
	Private   bool      `json:"private,omitzero"`
	Version   int       `json:"version"`
	State     string    `json:"state,omitempty" nullable:"true" enum:"under_review,approved,denied,changes_requested" doc:"Null while no review speaks for this version."`
	ReviewID  string    `json:"review_id,omitempty" doc:"The review that the state comes from."`
	BadgeURL  string    `json:"badge_url" doc:"An SVG image of the state, open to whoever has this URL."`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
}

// PutArtifact registers or edits an artifact. An edit takes an approval away.
func (c *Client) PutArtifact(ctx context.Context, artifactType, id string, a ArtifactRequest) (*Artifact, error) {
	return call[Artifact](ctx, c, request{method: http.MethodPut, path: v1("artifacts", artifactType, id), body: a})
}

// Artifact reads an artifact with its state.
func (c *Client) Artifact(ctx context.Context, artifactType, id string) (*Artifact, error) {
	return get[Artifact](ctx, c, v1("artifacts", artifactType, id), nil)
}
