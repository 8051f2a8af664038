package slacktest

import (
	"encoding/json"
	"io"
	"net/http"
	"time"
)

const (
	responseUses = 5
	responseLife = 30 * time.Minute
)

type responseURL struct {
	user, channel string
	// original is the message that was clicked; nil for a slash command.
	original *message
	shown    *message
	issued   time.Time
	uses     int
}

type response struct {
	Text            string
	Blocks          json.RawMessage
	ResponseType    string `json:"response_type"`
	ReplaceOriginal *bool  `json:"replace_original"`
	DeleteOriginal  bool   `json:"delete_original"`
	UnfurlLinks     *bool  `json:"unfurl_links"`
}

func (s *Server) newResponseURL(to *responseURL) string {
	id := s.newID("R")
	to.issued = s.now()
	s.responses[id] = to
	return s.http.URL + "/respond/" + id
}

func (s *Server) serveResponseURL(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	s.withFaults(w, r, "response_url", func(w http.ResponseWriter) {
		defer s.change()()
		to := s.responses[r.PathValue("id")]
		if to == nil || to.uses >= responseUses || s.now().Sub(to.issued) > responseLife {
			http.Error(w, "expired_url", http.StatusNotFound)
			return
		}
		to.uses++
		if refused := s.respond(to, body); refused != nil {
			w.WriteHeader(http.StatusInternalServerError)
			writeReply(w, refused)
			return
		}
		writeReply(w, reply{})
	})
}

func (s *Server) respond(to *responseURL, body []byte) reply {
	c := &call{method: "response_url"}
	var r response
	if err := json.Unmarshal(body, &r); err != nil {
		return s.malformed(c, "invalid_payload", err.Error())
	}
	shown := content{text: r.Text, blocks: string(r.Blocks)}
	switch {
	case to.original != nil && r.DeleteOriginal:
		s.remove(to.original)
		return nil
	case to.original != nil && (r.ReplaceOriginal == nil || *r.ReplaceOriginal):
		to.original.Edits++
		to.shown = to.original
		return s.fill(c, to.original, shown)
	}
	m := &message{Message: Message{Channel: to.channel, Unfurls: r.UnfurlLinks == nil || *r.UnfurlLinks}, only: to.user}
	if r.ResponseType == "in_channel" {
		m.only = ""
	}
	refused := s.fill(c, m, shown)
	if refused == nil {
		s.add(m)
		to.shown = m
	}
	return refused
}
