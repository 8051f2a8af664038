package discord

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/bwmarrin/discordgo"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/delivery"
	"github.com/countersign-bot/countersign/review/attachment"
)

// https://discord.com/developers/docs/reference#uploading-files
const (
	// uploaded starts the address of a file that comes with its message.
	uploaded = "attachment://"

	codeExplicitContent = 20009
	codeTooLarge        = 40005
	codeFileTooLarge    = 50045
	codeBadUpload       = 50046
	codeBadFile         = 50110
	codeBadFileType     = 50123
	codeUploadsLimited  = 400001
)

// media is a file in a component. Discord answers with an address of its own, and only here says what the file's ID is.
type media struct {
	URL string `json:"url"`
	ID  string `json:"attachment_id,omitempty"`
}

func (m media) name() string {
	address, _, _ := strings.Cut(m.URL, "?")
	return path.Base(address)
}

type galleryItem struct {
	Media       media  `json:"media"`
	Description string `json:"description,omitempty"`
}

// listedFile is a file that a message holds. The ID of a new upload is its number in the request.
type listedFile struct {
	ID       string `json:"id"`
	Filename string `json:"filename"`
}

// media lists the files that the component itself shows.
func (c component) media() []media {
	var all []media
	for _, item := range c.Items {
		all = append(all, item.Media)
	}
	if c.File != nil {
		all = append(all, *c.File)
	}
	return all
}

// files lists the files that the component shows at any depth.
func (c component) files() []listedFile {
	var all []listedFile
	c.walk(func(c component) {
		for _, m := range c.media() {
			all = append(all, listedFile{ID: m.ID, Filename: m.name()})
		}
	})
	return all
}

// keeps returns those of a message's files that the component still shows.
func (c component) keeps(held []listedFile) []listedFile {
	shown := c.files()
	return slices.DeleteFunc(slices.Clone(held), func(f listedFile) bool { return f.ID == "" || indexOfFile(shown, f.Filename) < 0 })
}

func indexOfFile(files []listedFile, name string) int {
	return slices.IndexFunc(files, func(f listedFile) bool { return f.Filename == name })
}

// safeName is a name that Discord keeps as it is. A rewritten one would orphan its component, and SPOILER_ blurs a file.
func safeName(name string) string {
	name = strings.Map(func(r rune) rune {
		if r == '.' || r == '-' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
	if name == "" || strings.ContainsAny(name[:1], "._") || strings.HasPrefix(name, "SPOILER_") {
		return "file" + name
	}
	return name
}

// uploadNames gives each attachment a distinct name. Discord draws a picture only if its name says that it is one.
func uploadNames(attachments []attachment.Info) []string {
	var names []string
	for _, info := range attachments {
		name := safeName(info.Name)
		switch ending := strings.ToLower(path.Ext(name)); {
		case info.MediaType == attachment.PNG && ending != ".png":
			name += ".png"
		case info.MediaType == attachment.JPEG && ending != ".jpg" && ending != ".jpeg":
			name += ".jpg"
		}
		for slices.Contains(names, name) {
			name = strconv.Itoa(len(names)+1) + "-" + name
		}
		names = append(names, name)
	}
	return names
}

// fileComponents shows the pictures as one gallery, and then each text file.
func fileComponents(attachments []attachment.Info) []component {
	gallery := component{Type: typeGallery}
	var files []component
	for i, name := range uploadNames(attachments) {
		if attachments[i].IsImage() {
			gallery.Items = append(gallery.Items, galleryItem{Media: media{URL: uploaded + name}, Description: attachments[i].Name})
		} else {
			files = append(files, fileComponent(name))
		}
	}
	if len(gallery.Items) == 0 {
		return files
	}
	return append([]component{gallery}, files...)
}

func fileComponent(name string) component {
	return component{Type: typeFile, File: &media{URL: uploaded + name}}
}

// withFiles makes the container's message. It uploads the attachments that the message does not hold yet.
func (a *attempt) withFiles(ctx context.Context, container component, held []listedFile) (message, error) {
	m, names := newMessage(container), uploadNames(a.message.Card.Attachments)
	for _, shown := range container.files() {
		if at := indexOfFile(held, shown.Filename); at >= 0 {
			m.Attachments = append(m.Attachments, held[at])
			continue
		}
		i := slices.Index(names, shown.Filename)
		data, err := a.message.Attachment(ctx, i)
		if err != nil {
			return m, err
		}
		m = m.uploading(shown.Filename, a.message.Card.Attachments[i].MediaType, data)
	}
	return m, nil
}

func (m message) uploading(name, mediaType string, data []byte) message {
	if mediaType == attachment.Text {
		mediaType += "; charset=utf-8"
	}
	m.Attachments = append(m.Attachments, listedFile{ID: strconv.Itoa(len(m.files)), Filename: name})
	m.files = append(m.files, &discordgo.File{Name: name, ContentType: mediaType, Reader: bytes.NewReader(data)})
	return m
}

// withFile shows a private card's file last.
func (m message) withFile(file card.File) message {
	name := safeName(file.Name)
	m.Components = append(m.Components, fileComponent(name))
	return m.uploading(name, attachment.Text, []byte(file.Text))
}

// orNoFiles turns a refusal that a request's uploads may have caused into the failure that has the card sent without them.
func orNoFiles(err error, uploads bool) error {
	r, answered := errors.AsType[*refusal](err)
	if !uploads || !answered {
		return err
	}
	if r.Code == discordgo.ErrCodeMissingPermissions {
		return &delivery.Failure{Problem: "The bot may not attach files in that Discord channel.", Fix: fixPermissions, NoFiles: true}
	}
	if r.status == http.StatusRequestEntityTooLarge || refusedWith(err, discordgo.ErrCodeInvalidFormBody, codeExplicitContent, codeTooLarge,
		codeFileTooLarge, codeBadUpload, codeBadFile, codeBadFileType, codeUploadsLimited) {
		return &delivery.Failure{Problem: "Discord refused the attachments: " + cmp.Or(r.Message, "no reason given") + ".", NoFiles: true}
	}
	return err
}
