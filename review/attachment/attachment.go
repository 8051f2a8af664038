// Package attachment checks and masks the files that an agent shows with a review.
package attachment

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/countersign-bot/countersign/review/plural"
	"github.com/countersign-bot/countersign/review/refuse"
)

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
	if len(files) > MaxFiles {
		return nil, refuse.With(refuse.CodeTooLarge, "There are %d attachments, and the limit is %d. Leave some out, or join the texts.", len(files), MaxFiles)
	}
	if err := checkSize(files, ""); err != nil {
		return nil, err
	}
	var accepted []File
	for i, sent := range files {
		name := plainName(sent.Name)
		mediaType, data, err := content(sent)
		if err != nil {
			return nil, refuse.With(refuse.CodeOf(err), "attachments[%d] (%s) %v", i, name, err)
		}
		accepted = append(accepted, File{Name: distinct(withExtension(name, mediaType), accepted), MediaType: mediaType, Data: data})
	}
	if err := checkSize(accepted, " once their text is masked and made readable"); err != nil {
		return nil, err
	}
	return accepted, nil
}

func checkSize(files []File, when string) error {
	total := 0
	for _, f := range files {
		total += len(f.Data)
	}
	if total > MaxBytes {
		return refuse.With(refuse.CodeTooLarge, "The attachments have %s%s, and the limit is %d MiB for all together. Send less.", plural.Count(total, "byte"), when, MaxBytes>>20)
	}
	return nil
}

// Info describes an accepted file.
func (f File) Info() Info {
	sum := sha256.Sum256(f.Data)
	return Info{Name: f.Name, MediaType: f.MediaType, Size: len(f.Data), SHA256: hex.EncodeToString(sum[:])}
}
