package attachment

import (
	"bytes"
	"image/jpeg"
	"image/png"
	"mime"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/review/visible"
	"github.com/countersign-bot/countersign/review/wordlist"
)

// maxPixels keeps out a small file that unpacks to more than a phone can show. A long page's screenshot still fits.
const maxPixels = 50_000_000

const whatFits = "Attach a PNG, a JPEG or a text file."

// content checks a file by its bytes, and gives them as they are stored. Its refusal goes on from the file's name.
func content(f File) (mediaType string, data []byte, err error) {
	mediaType = Text
	switch {
	case len(f.Data) == 0:
		return "", nil, refuse.Invalid("is empty. Leave it out.")
	case bytes.HasPrefix(f.Data, []byte("\x89PNG\r\n\x1a\n")):
		mediaType = PNG
	case bytes.HasPrefix(f.Data, []byte("\xFF\xD8\xFF")):
		mediaType = JPEG
	}
	if err := checkDeclared(f.MediaType, mediaType); err != nil {
		return "", nil, err
	}
	if mediaType != Text {
		return mediaType, f.Data, checkImage(mediaType, f.Data)
	}
	data, err = readable(f.Name, f.Data)
	return Text, data, err
}

func checkDeclared(declared, found string) error {
	if strings.TrimSpace(declared) == "" {
		return nil
	}
	name, _, _ := mime.ParseMediaType(declared) // A bad one has no name, and is refused below.
	var meant string
	switch group, subtype, _ := strings.Cut(name, "/"); {
	case name == "application/octet-stream":
		return nil
	case name == PNG:
		meant = PNG
	case name == JPEG, name == "image/jpg":
		meant = JPEG
	case group == "text", group == "application" && isTextual(subtype):
		meant = Text
	default:
		return refuse.Invalid("has the media type %q, which can't be shown. %s", clip.Line(mask.Text(declared), 60), whatFits)
	}
	if meant != found {
		return refuse.Invalid("is said to be %s, but its content is not. Check the file, or leave media_type out.", meant)
	}
	return nil
}

func isTextual(subtype string) bool {
	return wordlist.Has("json ndjson jsonl yaml toml xml sql sh", strings.TrimPrefix(subtype, "x-")) ||
		strings.HasSuffix(subtype, "+json") || strings.HasSuffix(subtype, "+yaml")
}

// checkImage reads only the header: unpacking the pixels would let a small request take much memory.
func checkImage(mediaType string, data []byte) error {
	decode, end := png.DecodeConfig, "IEND\xAE\x42\x60\x82"
	if mediaType == JPEG {
		decode, end = jpeg.DecodeConfig, "\xFF\xD9"
	}
	switch size, err := decode(bytes.NewReader(data)); {
	case err != nil || size.Width == 0 || size.Height == 0 || !bytes.Contains(data, []byte(end)):
		return refuse.Invalid("starts like %s, but is damaged or cut short. Save it again.", mediaType)
	case int64(size.Width)*int64(size.Height) > maxPixels:
		return refuse.With(refuse.CodeTooLarge, "has %d by %d pixels, and the limit is %d million. Scale it down.", size.Width, size.Height, maxPixels/1_000_000)
	}
	return nil
}

// colourCodes are the escapes that set a style or clear the rest of a line. Others could move text, so they are shown.
var colourCodes = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[[0-9;:]*[mK]`) })

// readable gives text as masked UTF-8 with plain line ends. Chat platforms draw a file themselves,
// so characters that could mislead are written as escapes here, once for every surface.
func readable(name string, data []byte) ([]byte, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return nil, refuse.Invalid("is neither a picture that can be shown nor UTF-8 text. %s For a Terraform plan, send the output of `terraform show`.", whatFits)
	}
	// Colours go first, as they could part a secret from its name.
	text := strings.ReplaceAll(colourCodes().ReplaceAllLiteralString(string(data), ""), "\r\n", "\n")
	// Beside line feeds, a lone CR overwrites its line in a terminal, and is shown. Without any, it is the line end.
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	if input.Blank(text) {
		return nil, refuse.Invalid("is empty. Leave it out.")
	}
	return []byte(visible.Text(mask.File(name, text))), nil
}
