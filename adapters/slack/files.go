package slack

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/delivery"
	"github.com/countersign-bot/countersign/review/backoff"
)

const (
	uploadTimeout = 30 * time.Second
	// shareLooks is how often one attempt looks for files that Slack is still scanning.
	shareLooks = 5
)

// sharing records how far a card's attachments have come.
type sharing struct {
	// IDs are those of the files that are uploaded, in the order of the card's attachments.
	IDs []string `json:"ids,omitempty"`
	// Asked is when Slack was first asked to share them. That call may have failed.
	Asked time.Time `json:"asked,omitzero"`
	// Accepted says that it did not, and Shown that the files have since been seen.
	Accepted bool `json:"accepted,omitempty"`
	Shown    bool `json:"shown,omitempty"`
}

// shareFiles puts the attachments in a message of their own, where the card is about to go. An image
// block would hold no text file, and Slack refuses one while it still scans the picture.
func (a *attempt) shareFiles(ctx context.Context) error {
	files := &a.state.Files
	if len(a.Card.Attachments) == 0 || files.Shown {
		return nil
	}
	err := a.uploadFiles(ctx)
	if err == nil && !files.Accepted {
		err = a.completeFiles(ctx)
	}
	if err == nil {
		err = a.awaitFiles(ctx)
	}
	if _, explained := errors.AsType[*delivery.Failure](err); err == nil || explained || passing(err) || errors.As(err, new(ownError)) {
		return err
	}
	f := failure(err, a.channel())
	if refusedWith(err, "not_in_channel", "channel_not_found", "is_archived") || tokenRefused(err) {
		return f // The card would fail too, and should have its files once that is mended.
	}
	// A missing scope, a workspace's limit on files or an unknown fault must not hold the card back.
	return noFiles(f)
}

func noFiles(f *delivery.Failure) *delivery.Failure {
	f.NoFiles = true
	return f
}

func (a *attempt) uploadFiles(ctx context.Context) error {
	files := &a.state.Files
	for i := len(files.IDs); i < len(a.Card.Attachments); i++ {
		info := a.Card.Attachments[i]
		place, err := a.api.GetUploadURLExternalContext(ctx, slack.GetUploadURLExternalParameters{FileName: info.Name, FileSize: info.Size})
		if err != nil {
			return err
		}
		if !a.leadsToSlack(place.UploadURL) {
			return noFiles(lasting("Slack named no address of its own to upload a file to.", "Check COUNTERSIGN_SLACK_API_URL and any proxy on the way."))
		}
		data, err := a.Attachment(ctx, i)
		if err != nil {
			return ownError{err}
		}
		if err := a.uploader.UploadToURL(ctx, slack.UploadToURLParameters{UploadURL: place.UploadURL, Filename: info.Name, Reader: bytes.NewReader(data)}); err != nil {
			return err
		}
		files.IDs = append(files.IDs, place.FileID)
		if err := a.save(ctx); err != nil {
			return err
		}
	}
	return nil
}

// completeFiles asks Slack to share the uploads. It does that once for a file, so asking again is safe.
func (a *attempt) completeFiles(ctx context.Context) error {
	files := &a.state.Files
	channel, err := a.conversationID(ctx)
	if err != nil {
		return err
	}
	again := !files.Asked.IsZero()
	if !again {
		files.Asked = time.Now()
		if err := a.save(ctx); err != nil {
			return err
		}
	}
	request := slack.CompleteUploadExternalParameters{Channel: channel}
	for i, id := range files.IDs {
		request.Files = append(request.Files, slack.FileSummary{ID: id, Title: a.Card.Attachments[i].Name})
	}
	// Another card can land in between, hence the key. Slack can't be told to preview no link here, so no text of the agent's goes in.
	request.Blocks.BlockSet = []slack.Block{paragraphs(card.Line{{Text: "Files for " + cardName(a.Key) + ", below"}})}
	err = a.inThread(ctx, func() error {
		request.ThreadTimestamp = a.state.Thread
		_, err := a.api.CompleteUploadExternalContext(ctx, request)
		return err
	})
	if again && refusedWith(err, "file_not_found", "file_update_failed") {
		return nil // Either the first call went through, or the uploads have lapsed. Looking will tell.
	}
	if err != nil {
		return err
	}
	files.Accepted = true
	return a.save(ctx)
}

// awaitFiles returns once the files can be read: Slack shares them only after it has scanned them.
func (a *attempt) awaitFiles(ctx context.Context) error {
	files := &a.state.Files
	pauses := backoff.Pauses{First: a.Pace() / 2, Longest: 2 * a.Pace()}
	for look := 1; ; look++ {
		_, found, err := a.find(ctx, files.Asked, func(m slack.Message) bool {
			return !slices.ContainsFunc(files.IDs, func(id string) bool {
				return !slices.ContainsFunc(m.Files, func(f slack.File) bool { return f.ID == id })
			})
		})
		switch {
		case err != nil && passing(err):
			return err
		case found != nil, err != nil && files.Accepted: // A bot that may not read the channel takes Slack's word.
			files.Shown = true
			return a.save(ctx)
		case err != nil, look == shareLooks:
			if !files.Accepted {
				*files = sharing{} // The uploads have lapsed.
				if err := a.save(ctx); err != nil {
					return err
				}
			}
			return &delivery.Failure{Problem: "Slack has not shown the card's files yet."}
		}
		if err := backoff.Sleep(ctx, pauses.After(look)); err != nil {
			return ownError{err}
		}
	}
}
