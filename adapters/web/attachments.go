package web

import (
	"bytes"
	"fmt"
	"mime"
	"net/http"
	"strconv"
	"time"

	"github.com/countersign-bot/countersign/review/attachment"
	"github.com/countersign-bot/countersign/review/clip"
)

const (
	// maxExcerptBytes is how much of a text attachment stands on its review's page.
	maxExcerptBytes = 64 << 10
	// attachmentPolicy leaves a file no script and no origin, whatever a browser takes it for.
	attachmentPolicy = "sandbox; default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"
)

// excerpt is the start of a text attachment.
type excerpt struct {
	Text string
	Cut  bool
}

func attachmentPath(reviewID string, position int) string {
	return fmt.Sprintf("%s/attachments/%d", reviewPath(reviewID), position)
}

func showAttachment(v *visit) error {
	position, err := strconv.Atoi(v.r.PathValue("position"))
	if err != nil {
		return notFound(v)
	}
	file, err := v.engine.Attachment(v.ctx, v.actor, v.r.PathValue("id"), position)
	if err != nil {
		return err
	}
	header := v.w.Header()
	if header.Set("Content-Type", file.MediaType); file.MediaType == attachment.Text {
		header.Set("Content-Type", file.MediaType+"; charset=utf-8")
	}
	header.Set("Content-Security-Policy", attachmentPolicy)
	header.Set("Content-Disposition", mime.FormatMediaType("inline", map[string]string{"filename": file.Name}))
	http.ServeContent(v.w, v.r, "", time.Time{}, bytes.NewReader(file.Data))
	return nil
}

// readExcerpts leaves a file that can't be read to its link, so that people can still refuse the review.
func (p *reviewPage) readExcerpts(v *visit) error {
	for i, b := range p.Subject.Blocks {
		attached := b.Ref.Attachment
		if attached == nil || attached.IsImage() {
			continue
		}
		file, err := v.engine.Attachment(v.ctx, v.actor, p.ID, attached.Position)
		if err != nil {
			v.log.Error("an attachment can't be read", "review", p.ID, "error", err)
			continue
		}
		text, _ := clip.Split(string(file.Data[:min(len(file.Data), 2*maxExcerptBytes)]), maxExcerptBytes, clip.InBytes)
		p.Subject.Blocks[i].Excerpt = &excerpt{Text: text, Cut: len(text) < len(file.Data)}
	}
	return nil
}
