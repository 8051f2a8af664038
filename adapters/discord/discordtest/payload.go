package discordtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

const (
	flagSuppressEmbeds = 1 << 2
	flagEphemeral      = 1 << 6
	flagRolesUnheard   = 1 << 8
	flagSilent         = 1 << 12
	flagV2             = 1 << 15

	maxFileBytes    = 10 << 20
	maxRequestBytes = 25 << 20

	editKeys   = "content embeds components flags allowed_mentions attachments"
	createKeys = editKeys + " nonce enforce_nonce message_reference"
)

// payload is the body of a create, an edit or a reply. In an edit, nil leaves a field as it is.
type payload struct {
	Content      json.RawMessage  `json:"content"`
	Embeds       []struct{}       `json:"embeds"`
	Components   *[]component     `json:"components"`
	Flags        int              `json:"flags"`
	Mentions     *allowedMentions `json:"allowed_mentions"`
	Attachments  *[]attachment    `json:"attachments"`
	Nonce        string           `json:"nonce"`
	EnforceNonce bool             `json:"enforce_nonce"`
	Reference    *reference       `json:"message_reference"`
}

type allowedMentions struct {
	Parse *[]string `json:"parse"`
	Users []string  `json:"users"`
	Roles []string  `json:"roles"`
}

type attachment struct {
	ID       string `json:"id"`
	Filename string `json:"filename"`
}

type reference struct {
	MessageID       string `json:"message_id"`
	FailIfNotExists *bool  `json:"fail_if_not_exists"`
}

func (a *allowedMentions) UnmarshalJSON(data []byte) error {
	type plain allowedMentions
	if err := decodeExactly(data, (*plain)(a), "parse users roles replied_user"); err != nil {
		return err
	}
	if a.Parse == nil {
		return errors.New("allowed_mentions.parse must be a list")
	}
	if slices.Contains(*a.Parse, "users") && len(a.Users) > 0 || slices.Contains(*a.Parse, "roles") && len(a.Roles) > 0 {
		return errors.New("allowed_mentions names a kind both in parse and in its list")
	}
	listed := slices.Concat(a.Users, a.Roles)
	for i, id := range listed {
		if _, err := strconv.ParseUint(id, 10, 64); err != nil || slices.Contains(listed[:i], id) {
			return fmt.Errorf("allowed_mentions: %q is repeated or not a snowflake", id)
		}
	}
	return errors.Join(within("allowed users", len(a.Users), 0, 100), within("allowed roles", len(a.Roles), 0, 100))
}

func (r *reference) UnmarshalJSON(data []byte) error {
	type plain reference
	return decodeExactly(data, (*plain)(r), "message_id channel_id fail_if_not_exists")
}

// request is a REST request with its body read: the JSON, and the files by the n of files[n].
type request struct {
	*http.Request
	json    []byte
	uploads map[string]File
}

func readBody(header http.Header, body io.Reader) (data []byte, uploads map[string]File, err error) {
	kind, parameters, _ := mime.ParseMediaType(header.Get("Content-Type"))
	if kind != "multipart/form-data" {
		data, err = io.ReadAll(body)
		if len(data) > 0 && kind != "application/json" {
			return nil, nil, fmt.Errorf("%w: Content-Type %q", errBadBody, kind)
		}
		return data, nil, err
	}
	uploads = map[string]File{}
	for parts := multipart.NewReader(body, parameters["boundary"]); ; {
		part, err := parts.NextPart()
		if errors.Is(err, io.EOF) {
			return data, uploads, nil
		} else if err != nil {
			return nil, nil, err
		}
		content, err := io.ReadAll(part)
		if err != nil {
			return nil, nil, err
		}
		if index, ok := strings.CutPrefix(part.FormName(), "files["); ok {
			uploads[strings.TrimSuffix(index, "]")] = File{Name: storedName(part.FileName()), Content: string(content)}
		} else if part.FormName() == "payload_json" {
			data = content
		} else {
			return nil, nil, fmt.Errorf("%w: part %q is unknown", errBadBody, part.FormName())
		}
	}
}

var errBadBody = errors.New("invalid body")

func decodePayload(data json.RawMessage, keys string) (payload, error) {
	var p payload
	if err := decodeExactly(data, &p, keys); err != nil {
		return p, err
	}
	if p.Flags&^(flagSuppressEmbeds|flagEphemeral|flagSilent|flagV2) != 0 {
		return p, fmt.Errorf("flags %d can't be set", p.Flags)
	}
	if len(p.Embeds) > 0 {
		return p, errors.New("a viewer can have embeds hidden while the buttons under them still show, so none may be sent")
	}
	return p, within("nonce length", length(p.Nonce), 0, 25)
}

// body is what a message shows.
type body struct {
	content    string
	components []component
	flags      int
	files      []File
}

// apply returns the body after a create or an edit, or why Discord would refuse it.
func (s *Server) apply(b body, p payload, uploads map[string]File) (body, error) {
	if p.Flags&^b.flags&flagV2 != 0 && b.content != "" && string(p.Content) != "null" {
		return b, errors.New("an edit that sets the V2 flag must set content to null")
	}
	b.flags |= p.Flags
	if p.Content != nil {
		b.content = ""
		if err := json.Unmarshal(p.Content, &b.content); err != nil {
			return b, fmt.Errorf("content: %w", err)
		}
	}
	if p.Components != nil {
		b.components = *p.Components
	}
	if p.Attachments == nil && len(uploads) > 0 {
		return b, errors.New("uploads must be listed in attachments")
	}
	if p.Attachments != nil {
		kept := b.files
		b.files = nil
		for _, a := range *p.Attachments {
			if file, ok := uploads[a.ID]; ok {
				file.id = s.newID()
				s.uploads++
				b.files = append(b.files, file)
			} else if i := slices.IndexFunc(kept, func(f File) bool { return f.id == a.ID }); i >= 0 {
				b.files = append(b.files, kept[i])
			} else {
				return b, fmt.Errorf("attachment %q was not uploaded", a.ID)
			}
		}
	}
	return b, b.check()
}

func (b body) check() error {
	if b.content == "" && len(b.components) == 0 && len(b.files) == 0 {
		return errors.New("cannot send an empty message")
	}
	problems := []error{checkTree(b.components), checkText(b.components), within("attachments", len(b.files), 0, 10)}
	if b.flags&flagV2 == 0 {
		return errors.Join(append(problems, within("content length", length(b.content), 0, 2000),
			within("rows", len(b.components), 0, 5), onlyTypes("a message without the V2 flag", b.components, typeRow))...)
	}
	if b.content != "" {
		problems = append(problems, errors.New("content can't be used with the V2 flag"))
	}
	problems = append(problems, b.checkFiles())
	return errors.Join(append(problems,
		onlyTypes("a message", b.components, typeRow, typeText, typeSection, typeSeparator, typeGallery, typeFile, typeContainer))...)
}

// markup is all of the body's markdown.
func (b body) markup() string {
	texts := []string{b.content}
	walk(b.components, func(c component) {
		if c.Type == typeText {
			texts = append(texts, c.Content)
		}
	})
	return strings.TrimPrefix(strings.Join(texts, "\n"), "\n")
}
