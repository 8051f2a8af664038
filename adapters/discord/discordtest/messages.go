package discordtest

import (
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"
)

// Discord promises "a few minutes".
const nonceLifetime = 2 * time.Minute

type stored struct {
	body
	id       string
	channel  *channel
	replyTo  string
	pinged   []string
	mentions []string // whom it highlights now
	push     string   // the content that it was created with
	created  time.Time
	edits    int
	selected map[*User]string // what each person's client shows in the menu
	loading  bool             // a "thinking" placeholder
	seen     *Message         // the last view, since a test reads it after every change
}

type wireMessage struct {
	ID          string       `json:"id"`
	ChannelID   string       `json:"channel_id"`
	Author      wireUser     `json:"author"`
	Content     string       `json:"content"`
	Components  []component  `json:"components"`
	Flags       int          `json:"flags"`
	Attachments []attachment `json:"attachments"`
	Timestamp   time.Time    `json:"timestamp"`
}

func (m *stored) wire() *wireMessage {
	w := &wireMessage{m.id, m.channel.id, botUser(), m.content, m.served(m.components), m.flags, []attachment{}, m.created}
	for _, f := range m.files {
		// A file that a component shows is listed only there: https://github.com/discord/discord-api-docs/issues/8277
		if !slices.Contains(m.shownFiles(), f) {
			w.Attachments = append(w.Attachments, attachment{ID: f.id, Filename: f.Name})
		}
	}
	return w
}

func (s *Server) inChannel(handle func(request, *channel) reply) func(request) reply {
	return func(r request) reply {
		c := s.channels[r.PathValue("channel")]
		if c == nil {
			return refuse(http.StatusNotFound, 10003, "Unknown Channel")
		}
		if !s.allows(c, ViewChannel) {
			return refuse(http.StatusForbidden, 50001, "Missing Access")
		}
		if len(r.uploads) > 0 && !s.allows(c, AttachFiles) {
			return refuse(http.StatusForbidden, 50013, "Missing Permissions")
		}
		return handle(r, c)
	}
}

func (s *Server) createMessage(r request, c *channel) reply {
	if !s.allows(c, SendMessages) {
		return refuse(http.StatusForbidden, 50013, "Missing Permissions")
	}
	if c.locked {
		return threadLocked()
	}
	if c.recipient != nil && (c.recipient.profile.ClosedDirect || c.recipient.profile.Guild != GuildID) {
		return refuse(http.StatusForbidden, 50007, "Cannot send messages to this user")
	}
	p, err := decodePayload(r.json, createKeys)
	if err == nil && p.Flags&flagEphemeral != 0 {
		err = errors.New("only an interaction's reply can be ephemeral")
	}
	shown, invalid := s.apply(body{}, p, r.uploads)
	if err = errors.Join(err, invalid); err != nil {
		return s.invalid("create a message", err)
	}
	if earlier := s.nonces[p.Nonce]; earlier != nil && p.EnforceNonce && s.now().Sub(earlier.created) < nonceLifetime {
		return ok(earlier.wire())
	}
	replyTo := ""
	if p.Reference != nil {
		if !s.allows(c, ReadHistory) {
			return refuse(http.StatusBadRequest, 160002, "Cannot reply without permission to read message history")
		}
		if s.find(c, p.Reference.MessageID) != nil {
			replyTo = p.Reference.MessageID
		} else if p.Reference.FailIfNotExists == nil || *p.Reference.FailIfNotExists {
			return s.invalid("create a message", errors.New("REPLIES_UNKNOWN_MESSAGE"))
		}
	}
	m := s.store(c, shown, p.Mentions)
	m.replyTo, c.archived = replyTo, false
	if p.Nonce != "" {
		s.nonces[p.Nonce] = m
	}
	return ok(m.wire())
}

func (s *Server) store(c *channel, shown body, allowed *allowedMentions) *stored {
	m := &stored{body: shown, id: s.newID(), channel: c, created: s.now(), selected: map[*User]string{}}
	s.mention(m, allowed)
	m.pinged, m.push = slices.Clone(m.mentions), shown.content
	s.messages[m.id] = m
	if m.flags&flagEphemeral == 0 {
		c.messages = append(c.messages, m)
	}
	return m
}

func (s *Server) find(c *channel, id string) *stored {
	if m := s.messages[id]; m != nil && m.channel == c && m.flags&flagEphemeral == 0 {
		return m
	}
	return nil
}

func (s *Server) editMessage(r request, c *channel) reply {
	m := s.find(c, r.PathValue("message"))
	if m == nil {
		return refuse(http.StatusNotFound, 10008, "Unknown Message")
	}
	if c.archived {
		return refuse(http.StatusBadRequest, 50083, "Thread is archived")
	}
	if c.locked {
		return threadLocked()
	}
	return s.edit(m, r.json, r.uploads)
}

func (s *Server) edit(m *stored, data []byte, uploads map[string]File) reply {
	p, err := decodePayload(data, editKeys)
	if p.Flags&flagEphemeral != 0 && m.flags&flagEphemeral == 0 {
		err = errors.New("an edit can't make a message ephemeral")
	}
	shown, invalid := s.apply(m.body, p, uploads)
	if err = errors.Join(err, invalid); err != nil {
		return s.invalid("edit a message", err)
	}
	m.body, m.loading = shown, false
	clear(m.selected)
	if p.Content != nil || p.Components != nil || p.Attachments != nil {
		m.edits++
		s.mention(m, p.Mentions)
	}
	if p.Mentions == nil || len(*p.Mentions.Parse) > 0 { // An edit notifies nobody, but a client that lets Discord parse should be found out.
		m.pinged = slices.Concat(m.pinged, slices.DeleteFunc(slices.Clone(m.mentions), func(id string) bool { return slices.Contains(m.pinged, id) }))
	}
	return ok(m.wire())
}

func (s *Server) deleteMessage(r request, c *channel) reply {
	m := s.find(c, r.PathValue("message"))
	if m == nil {
		return refuse(http.StatusNotFound, 10008, "Unknown Message")
	}
	if c.locked && c.archived {
		return threadLocked()
	}
	s.remove(m)
	return reply{status: http.StatusNoContent}
}

// Delete removes a message, as a moderator would.
func (s *Server) Delete(messageID string) {
	defer s.write()()
	s.remove(s.messages[messageID])
}

func (s *Server) remove(m *stored) {
	delete(s.messages, m.id)
	m.channel.messages = slices.DeleteFunc(m.channel.messages, func(other *stored) bool { return other == m })
}

// listMessages answers newest first, and with nothing where the bot may not read history.
func (s *Server) listMessages(r request, c *channel) reply {
	limit, err := strconv.Atoi(r.FormValue("limit"))
	if err = errors.Join(err, within("limit", limit, 1, 100)); err != nil {
		return s.invalid("list messages", err)
	}
	listed, before := []*wireMessage{}, r.FormValue("before")
	for _, m := range slices.Backward(c.messages) {
		if len(listed) < limit && s.allows(c, ReadHistory) && (before == "" || m.id < before) {
			listed = append(listed, m.wire())
		}
	}
	return ok(listed)
}

var mentionPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`<@[!&]?(\d+)>|@(everyone|here)`) })

// mention records whom the message mentions. It reads the raw markup, so neither a backslash nor a code block saves a
// client that lets Discord parse mentions.
func (s *Server) mention(m *stored, allowed *allowedMentions) {
	m.mentions = nil
	if allowed == nil {
		allowed = &allowedMentions{Parse: &[]string{"users", "roles", "everyone"}}
	}
	for _, match := range mentionPattern().FindAllStringSubmatch(m.markup(), -1) {
		target, pings := match[1], false
		switch {
		case target == "":
			target, pings = match[2], slices.Contains(*allowed.Parse, "everyone")
		case match[0][2] == '&':
			pings = s.roles[target].mentionable && (slices.Contains(*allowed.Parse, "roles") || slices.Contains(allowed.Roles, target))
			if pings && m.channel.parent != nil && s.holders(target) > maxRoleInThread {
				pings, m.flags = false, m.flags|flagRolesUnheard
			}
		default:
			pings = slices.Contains(*allowed.Parse, "users") || slices.Contains(allowed.Users, target)
		}
		if pings && !slices.Contains(m.mentions, target) {
			m.mentions = append(m.mentions, target)
		}
	}
}
