package discordtest

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// File is an attachment.
type File struct {
	Name    string
	Content string
	id      string
}

type media struct {
	URL          string `json:"url"`
	AttachmentID string `json:"attachment_id,omitempty"`
}

func (m *media) UnmarshalJSON(data []byte) error {
	type plain media
	return decodeExactly(data, (*plain)(m), "url")
}

type galleryItem struct {
	Media       media  `json:"media"`
	Description string `json:"description,omitempty"`
}

func (g *galleryItem) UnmarshalJSON(data []byte) error {
	type plain galleryItem
	return decodeExactly(data, (*plain)(g), "media description")
}

// storedName is the name that an upload is kept under.
func storedName(name string) string {
	return regexp.MustCompile(`[^\w.-]`).ReplaceAllString(name, "_")
}

// SetFileLimit sets the size in bytes past which a file is refused. It starts at Discord's 10 MiB.
func (s *Server) SetFileLimit(bytes int) {
	defer s.write()()
	s.fileLimit = bytes
}

// Uploads counts the files that messages have received.
func (s *Server) Uploads() int {
	defer s.read()()
	return s.uploads
}

func (s *Server) tooLarge(uploads map[string]File) bool {
	for _, file := range uploads {
		if len(file.Content) > s.fileLimit {
			return true
		}
	}
	return false
}

func (c component) checkGallery() error {
	problems := []error{within("gallery items", len(c.Items), 1, 10)}
	for _, item := range c.Items {
		if !slices.Contains([]string{".png", ".jpg", ".jpeg", ".webp", ".gif"}, strings.ToLower(path.Ext(item.Media.URL))) {
			problems = append(problems, fmt.Errorf("a gallery can't show %q", item.Media.URL))
		}
		problems = append(problems, within("media description length", length(item.Description), 0, 1024))
	}
	return errors.Join(problems...)
}

// addresses lists what the components show, in reading order.
func (b body) addresses() []string {
	var all []string
	walk(b.components, func(c component) {
		for _, item := range c.Items {
			all = append(all, item.Media.URL)
		}
		if c.File != nil {
			all = append(all, c.File.URL)
		}
	})
	return all
}

func (b body) checkFiles() error {
	var problems []error
	addresses := b.addresses()
	for i, address := range addresses {
		if b.file(address) == nil {
			problems = append(problems, fmt.Errorf("UNFURLED_MEDIA_ITEM_REFERENCED_ATTACHMENT_NOT_FOUND: %s", address))
		}
		if slices.Contains(addresses[:i], address) {
			problems = append(problems, fmt.Errorf("two components name %s", address))
		}
	}
	for _, f := range b.files {
		if !slices.Contains(addresses, "attachment://"+f.Name) {
			problems = append(problems, fmt.Errorf("no component shows the attachment %q", f.Name))
		}
	}
	return errors.Join(problems...)
}

func (b body) file(address string) *File {
	for i, f := range b.files {
		if "attachment://"+f.Name == address {
			return &b.files[i]
		}
	}
	return nil
}

func (b body) shownFiles() []File {
	var shown []File
	for _, address := range b.addresses() {
		shown = append(shown, *b.file(address))
	}
	return shown
}

// served is the components as Discord returns them, with each file's address on its own network.
func (m *stored) served(components []component) []component {
	serve := func(sent media) media {
		f := m.file(sent.URL)
		return media{URL: "https://cdn.discordapp.com/attachments/" + m.channel.id + "/" + f.id + "/" + f.Name + "?ex=0&is=0&hm=0", AttachmentID: f.id}
	}
	components = slices.Clone(components)
	for i := range components {
		c := &components[i]
		c.Components, c.Items = m.served(c.Components), slices.Clone(c.Items)
		for j := range c.Items {
			c.Items[j].Media = serve(c.Items[j].Media)
		}
		if c.File != nil {
			c.File = new(serve(*c.File))
		}
	}
	return components
}
