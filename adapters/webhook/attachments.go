package webhook

import (
	"context"
	"mime"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/attachment"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
)

// download is a reply that is a file. A browser saves it, and runs nothing in it.
type download struct {
	ContentType string `header:"Content-Type"`
	Disposition string `header:"Content-Disposition"`
	Policy      string `header:"Content-Security-Policy"`
	Body        []byte
}

func (a *API) routeAttachments() {
	rt := route{pattern: "GET /reviews/{id}/attachments/{position}", id: "getAttachment", summary: "Download one of a review's attachments", who: ownAndPeople}
	op := a.operation(rt)
	file := &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}
	op.Responses["200"] = &huma.Response{
		Description: http.StatusText(http.StatusOK),
		Content:     map[string]*huma.MediaType{attachment.PNG: file, attachment.JPEG: file, attachment.Text: file},
	}
	huma.Register(a.huma, op, runner(a, rt, a.getAttachment))
}

type attachmentParams struct {
	ID       string `path:"id"`
	Position int    `path:"position" doc:"Its place in the review's attachments, counted from 0."`
}

func (a *API) getAttachment(ctx context.Context, actor identity.Actor, p *attachmentParams, _ *none) (*download, error) {
	file, err := a.engine.Attachment(ctx, actor, p.ID, p.Position)
	if err != nil {
		return nil, err
	}
	contentType := file.MediaType
	if contentType == attachment.Text {
		contentType += "; charset=utf-8"
	}
	return &download{
		ContentType: contentType, Disposition: mime.FormatMediaType("attachment", map[string]string{"filename": file.Name}),
		Policy: "default-src 'none'; sandbox", Body: file.Data,
	}, nil
}

func engineAttachments(sent []client.Attachment) ([]attachment.File, error) {
	var files []attachment.File
	for i, a := range sent {
		file := attachment.File{Name: a.Name, MediaType: a.MediaType, Data: a.Data}
		if a.Text != "" {
			if len(a.Data) > 0 {
				return nil, refuse.Invalid("attachments[%d] has both data and text. Send one of them.", i)
			}
			file.Data = []byte(a.Text)
		}
		files = append(files, file)
	}
	return files, nil
}

func wireAttachment(info attachment.Info) client.AttachmentInfo {
	return client.AttachmentInfo{Name: info.Name, MediaType: info.MediaType, Size: info.Size, SHA256: info.SHA256}
}
