package slacktest

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// File is a file that the app shared.
type File struct {
	Name string
	Data []byte
}

type upload struct {
	File
	id, title string
	length    int
	completed bool
}

type fileStore struct {
	uploads map[string]*upload
	// scanning holds the shares that are not shown yet. Each look at a history brings them one step nearer.
	scanning  []*share
	scanLooks int
	// uploadBase replaces the start of upload URLs.
	uploadBase string
}

type share struct {
	message *message
	looks   int
}

// SetScanLooks has later shares stay unseen by that many reads of a history, as while Slack scans their files. It is 1 at first.
func (s *Server) SetScanLooks(looks int) {
	defer s.change()()
	s.scanLooks = looks
}

// SetUploadBase has upload URLs start with another server's address.
func (s *Server) SetUploadBase(url string) {
	defer s.change()()
	s.uploadBase = url
}

// DiscardUploads forgets the files that were uploaded but not completed, as Slack does after a while.
func (s *Server) DiscardUploads() {
	defer s.change()()
	for id, u := range s.uploads {
		if !u.completed {
			delete(s.uploads, id)
		}
	}
}

func (s *Server) getUploadURL(c *call) reply {
	length, _ := strconv.Atoi(c.form.Get("length"))
	if length < 1 || c.form.Get("filename") == "" {
		return s.malformed(c, "missing_argument")
	}
	u := &upload{File: File{Name: c.form.Get("filename")}, id: s.newID("F00"), length: length}
	s.uploads[u.id] = u
	return reply{"file_id": u.id, "upload_url": cmp.Or(s.uploadBase, s.http.URL) + "/upload/" + u.id}
}

// serveUpload takes a file as raw bytes, or as a multipart form.
func (s *Server) serveUpload(w http.ResponseWriter, r *http.Request) {
	var body io.Reader = r.Body
	if parts, err := r.MultipartReader(); err == nil {
		if body, err = parts.NextPart(); err != nil {
			http.Error(w, "no file", http.StatusBadRequest)
			return
		}
	}
	data, err := io.ReadAll(body)
	if err != nil {
		return
	}
	s.withFaults(w, r, "upload", func(w http.ResponseWriter) {
		defer s.change()()
		u := s.uploads[r.PathValue("id")]
		if u == nil || u.completed || len(data) != u.length {
			s.violate("upload: %d bytes do not fit the ticket %s", len(data), r.PathValue("id"))
			http.Error(w, "bad upload", http.StatusBadRequest)
			return
		}
		u.Data = data
		_, _ = io.WriteString(w, "OK - "+strconv.Itoa(len(data))) // A caller that was killed can't be told.
	})
}

func (s *Server) completeUpload(c *call) reply {
	var files []struct{ ID, Title string }
	if json.Unmarshal([]byte(c.form.Get("files")), &files) != nil || len(files) == 0 {
		return s.malformed(c, "invalid_arguments", "files must be a list")
	}
	if id := c.form.Get("channel_id"); !isID(id, "CGD") {
		return s.malformed(c, "invalid_arguments", "with no conversation's ID as channel_id, nobody can read the files")
	}
	channel, refused := s.writableChannel(c.form.Get("channel_id"))
	if refused != nil {
		return refused
	}
	m := &message{Message: Message{Channel: channel.ID, Thread: c.form.Get("thread_ts")}}
	if refused := s.repliable(channel, m.Thread); refused != nil {
		return refused
	}
	if body := (content{text: c.form.Get("initial_comment"), blocks: c.form.Get("blocks")}); body.text+body.blocks != "" {
		if refused := s.fill(c, m, body); refused != nil {
			return refused
		}
	}
	var done []object
	for _, file := range files {
		u := s.uploads[file.ID]
		if u == nil || u.completed || u.Data == nil {
			return refusal("file_not_found")
		}
		u.title = cmp.Or(strings.TrimSpace(file.Title), u.Name)
		m.uploads, m.Files, done = append(m.uploads, u), append(m.Files, u.File), append(done, object{"id": u.id, "title": u.title})
	}
	for _, u := range m.uploads {
		u.completed = true
	}
	s.scanning = append(s.scanning, &share{message: m, looks: s.scanLooks})
	return reply{"files": done}
}

// scan shows the shares whose time has come.
func (s *Server) scan() {
	s.scanning = slices.DeleteFunc(s.scanning, func(sh *share) bool {
		if sh.looks--; sh.looks < 0 {
			s.add(sh.message)
		}
		return sh.looks < 0
	})
}
