package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/attachment"
	"github.com/countersign-bot/countersign/review/visible"
)

type attachFlags struct {
	Attach []string `sep:"none" placeholder:"FILE" help:"A screenshot (PNG, JPEG) or a text file for people to see. Repeat it for up to 5 files and 10 MiB."`
}

// attachments reads the files, and no further than the limit. The server tells their types by their content.
func (f attachFlags) attachments() ([]client.Attachment, error) {
	var files []client.Attachment
	room := attachment.MaxBytes
	for _, path := range f.Attach {
		data, err := readAtMost(path, room+1)
		if err != nil {
			return nil, fmt.Errorf("--attach: %w", err)
		}
		if room -= len(data); room < 0 {
			return nil, fmt.Errorf("--attach %s goes over the limit of %d MiB for all files together: attach the part that matters", path, attachment.MaxBytes>>20)
		}
		files = append(files, client.Attachment{Name: filepath.Base(path), Data: data})
	}
	return files, nil
}

type attachmentCmd struct {
	reviewArg
	Name   string `arg:"" optional:"" help:"The attachment's name. It can be left out if there is only one."`
	Output string `short:"o" placeholder:"FILE" help:"Save it to this new file, byte for byte."`
}

func (*attachmentCmd) Help() string {
	return `Prints a text file, with control characters as escapes. Save a picture with --output. Takes COUNTERSIGN_TOKEN, or COUNTERSIGN_KEY for an agent's own reviews.

    countersign attachment ID plan.txt | less
    countersign attachment ID screen.png -o screen.png`
}

func (c *attachmentCmd) Run(ctx context.Context) error {
	api, r, err := withEither(func(api *client.Client) (*client.Review, error) { return api.Get(ctx, c.ID, 0) })
	if err != nil {
		return withFix(err)
	}
	position, err := c.find(r.Attachments)
	if err != nil {
		return err
	}
	info := r.Attachments[position]
	if c.Output == "" && info.MediaType != attachment.Text {
		return fmt.Errorf("%s is a picture: save it with --output FILE", info.Name)
	}
	data, err := api.Attachment(ctx, r.ID, position)
	switch {
	case err != nil:
		return withFix(err)
	case c.Output == "":
		return printText(visible.Text(string(data)))
	}
	if err := saveNew(c.Output, data); err != nil {
		return err
	}
	remark("Saved %s to %s.", info.Name, c.Output)
	return nil
}

func (c *attachmentCmd) find(attached []client.AttachmentInfo) (int, error) {
	var names []string
	for _, info := range attached {
		names = append(names, info.Name)
	}
	switch position := slices.Index(names, c.Name); {
	case position >= 0:
		return position, nil
	case len(names) == 0:
		return 0, fmt.Errorf("%s has no attachments", c.ID)
	case len(names) == 1 && c.Name == "":
		return 0, nil
	}
	return 0, fmt.Errorf("name one of the attachments of %s: %s", c.ID, strings.Join(names, ", "))
}
