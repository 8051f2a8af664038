// Package attachment checks and masks the files that an agent shows with a review.
package attachment

import "github.com/countersign-bot/countersign/review/refuse"

// The limits on a review's attachments. MaxBytes is for all of them together.
const (
	MaxFiles = 5
	MaxBytes = 10 << 20
)

// The media types that an attachment is stored with.
const (
	PNG  = "image/png"
	JPEG = "image/jpeg"
	Text = "text/plain"
)

// File is an attachment with its content.
type File struct {
	Name      string
	MediaType string
	Data      []byte
}

// Info describes a stored attachment. It is hashed into each vote, so a new field must be left out when empty.
type Info struct {
	Name      string `json:"name"`
	MediaType string `json:"media_type"`
	Size      int    `json:"size"`
	// SHA256 is the hash of the stored content, in hex.
	SHA256 string `json:"sha256"`
}

// IsImage reports whether it is a picture, and not text.
func (i Info) IsImage() bool { return i.MediaType != Text }

// Accept checks the files that an agent sent, and gives them as they are stored: with safe, distinct names, and text masked.
func Accept(files []File) ([]File, error) {
	if len(files) == 0 {
		return nil, nil
	}
	return nil, refuse.Invalid("attachments are not supported yet.")
}

// Info describes an accepted file.
func (f File) Info() Info { return Info{} }
