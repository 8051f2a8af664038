package client

import (
	"context"
	"encoding/base64"
	"net/http"
	"strconv"
)

// Attachment is a screenshot or a text file that people see with a review.
type Attachment struct {
	Name      string `json:"name" doc:"A file name, such as plan.txt."`
	MediaType string `json:"media_type,omitempty" doc:"image/png, image/jpeg or text/plain. The content has to match it, and decides if it is left out."`
	Data      Base64 `json:"data,omitempty" doc:"The content, in base64."`
	Text      string `json:"text,omitempty" doc:"The content of a text file as it is, in place of data."`
}

// Base64 is bytes that travel as base64. Reading passes over line breaks, which the base64 command writes.
type Base64 []byte

// MarshalText implements encoding.TextMarshaler.
func (b Base64) MarshalText() ([]byte, error) { return base64.StdEncoding.AppendEncode(nil, b), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (b *Base64) UnmarshalText(text []byte) (err error) {
	*b, err = base64.StdEncoding.AppendDecode(nil, text)
	return err
}

// AttachmentInfo describes an attachment as it is stored, which for text is with secrets masked.
type AttachmentInfo struct {
	Name      string `json:"name"`
	MediaType string `json:"media_type" doc:"image/png, image/jpeg or text/plain."`
	Size      int    `json:"size" doc:"In bytes."`
	SHA256    string `json:"sha256" doc:"The hash of the stored content, in hex."`
}

// Attachment reads the content of one of a review's Attachments, counted from 0.
func (c *Client) Attachment(ctx context.Context, reviewID string, position int) ([]byte, error) {
	return c.send(ctx, request{method: http.MethodGet, path: v1("reviews", reviewID, "attachments", strconv.Itoa(position))})
}
