package review

import (
	"context"
	"fmt"

	"github.com/countersign-bot/countersign/review/attachment"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/plural"
	"github.com/countersign-bot/countersign/review/refuse"
)

// AttachmentReader reads the content of reviews' attachments.
type AttachmentReader interface {
	Get(reviewID string, position int) ([]byte, error)
}

// AttachmentStore keeps the content of reviews' attachments.
type AttachmentStore interface {
	AttachmentReader
	Insert(reviewID string, position int, data []byte) error
}

// accepted is a request's attachments as they are stored.
type accepted struct {
	files []attachment.File
	infos []attachment.Info
}

func accept(sent []attachment.File) (accepted, error) {
	files, err := attachment.Accept(sent)
	a := accepted{files: files}
	for _, file := range files {
		a.infos = append(a.infos, file.Info())
	}
	return a, err
}

func errAttachmentsWanted() error {
	return refuse.With(refuse.CodeStale, "The review in attachments_of no longer stands for this action. Send the action again with its attachments.")
}

// attach stores the content of a new review's attachments.
func (c *commit) attach(r *Review, a accepted) error {
	r.Attachments = a.infos
	for position, file := range a.files {
		if err := c.Attachments().Insert(r.ID, position, file.Data); err != nil {
			return err
		}
	}
	return nil
}

// Attachment reads one of a review's attachments, counted from 0, for whoever may read the review.
func (e *Engine) Attachment(ctx context.Context, actor identity.Actor, id string, position int) (attachment.File, error) {
	r, err := e.read(ctx, actor, id)
	if err != nil {
		return attachment.File{}, err
	}
	if position < 0 || position >= len(r.Attachments) {
		return attachment.File{}, refuse.With(refuse.CodeNotFound, "This review has %s, counted from 0.", plural.Count(len(r.Attachments), "attachment"))
	}
	info := r.Attachments[position]
	data, err := e.store.Reader(ctx).Attachments().Get(r.ID, position)
	if err != nil {
		return attachment.File{}, reviewNotFound(err, id)
	}
	file := attachment.File{Name: info.Name, MediaType: info.MediaType, Data: data}
	if file.Info() != info {
		return attachment.File{}, fmt.Errorf("attachment %d of %s is not the one that was sent: run `countersign audit verify`", position, r.ID)
	}
	return file, nil
}
