package slacktest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const maxUpdateTextBytes = 4000

// Message is a message of the app as it was when it was read.
type Message struct {
	Screen
	Channel, TS string
	// Thread is the TS of the message that it replies to.
	Thread string
	// Broadcast marks a reply that shows in the channel too.
	Broadcast bool
	// Notification is what a phone shows, and a screen reader says.
	Notification string
	// Buzzed lists whom the Notification mentioned when it was posted: the only pings that are sure to reach a phone.
	Buzzed []string
	// Pinged gathers the Pings of every version.
	Pinged []string
	// Unfurls reports whether Slack would fetch its links for a preview.
	Unfurls bool
	Edits   int
	Files   []File
}

type message struct {
	Message
	// only is the one user who sees an ephemeral message.
	only     string
	text     string
	blocks   []*node
	metadata *metadata
	uploads  []*upload
	// replies counts those that were ever posted in its thread.
	replies int
}

type metadata struct {
	Type    string          `json:"event_type"`
	Payload json.RawMessage `json:"event_payload,omitempty"`
}

// content is what a post, an update or a response carries.
type content struct {
	text, blocks string
	// literal is set when the text is not to be read as markup.
	literal, linkNames bool
}

func (c *call) content() content {
	return content{
		text: c.form.Get("text"), blocks: c.form.Get("blocks"), literal: c.form.Get("mrkdwn") == "false",
		// An update goes back to parsing names unless it says otherwise.
		linkNames: c.flag("link_names") || c.form.Get("parse") == "full" || c.method == "chat.update" && c.form.Get("parse") != "none",
	}
}

// Messages lists what the app has posted in every channel and thread, oldest first, without ephemeral messages.
func (s *Server) Messages() []Message { return s.messagesFor("") }

// Current reads a message again. It reports false if the message is gone.
func (s *Server) Current(m Message) (Message, bool) {
	defer s.read()()
	if found := s.message(m.Channel, m.TS); found != nil {
		return found.Message, true
	}
	return Message{}, false
}

// Delete removes a message, as an admin of the workspace can.
func (s *Server) Delete(m Message) {
	defer s.change()()
	s.remove(s.message(m.Channel, m.TS))
}

func (s *Server) messagesFor(user string) []Message {
	defer s.read()()
	var list []Message
	for _, m := range s.messages {
		if m.only == user {
			list = append(list, m.Message)
		}
	}
	return list
}

func (s *Server) message(channel, ts string) *message {
	for _, m := range slices.Backward(s.messages) {
		if m.Channel == channel && m.TS == ts && m.only == "" {
			return m
		}
	}
	return nil
}

func (s *Server) remove(m *message) {
	s.messages = slices.DeleteFunc(s.messages, func(other *message) bool { return other == m })
}

func (s *Server) add(m *message) {
	micros := s.now().UnixMicro()
	if len(s.messages) > 0 {
		last, _ := strconv.ParseInt(strings.Replace(s.messages[len(s.messages)-1].TS, ".", "", 1), 10, 64)
		micros = max(micros, last+1)
	}
	m.TS = fmt.Sprintf("%d.%06d", micros/1e6, micros%1e6)
	if parent := s.message(m.Channel, m.Thread); parent != nil && m.only == "" {
		parent.replies++
	}
	s.messages = append(s.messages, m)
}

// fill checks content and shows it in m. It returns the refusal, if any.
func (s *Server) fill(c *call, m *message, body content) reply {
	blocks, problems := parseBlocks(cmp.Or(body.blocks, "[]"))
	switch {
	case len(problems) > 0:
		return s.malformed(c, "invalid_blocks", problems...)
	case len(blocks) == 0 && body.text == "":
		return s.malformed(c, "no_text")
	case units(blocks...) > s.messageCap:
		return refusal("msg_blocks_too_long")
	case c.method == "chat.update" && len(blocks) > 0 && hasRichText(m.blocks) && !hasRichText(blocks):
		return s.malformed(c, "block_mismatch")
	}
	p := s.paint(blocks, body.blocks)
	m.Notification = body.text
	if !body.literal {
		m.Notification = p.mrkdwn(body.text, !body.linkNames)
		if push := s.paint(nil, ""); m.TS == "" {
			push.mrkdwn(body.text, !body.linkNames)
			m.Buzzed = push.Pings
		}
	}
	if len(blocks) == 0 {
		p.Text = m.Notification
	}
	for i := range p.Buttons {
		p.Buttons[i].message = m
	}
	m.Pinged = slices.Compact(slices.Sorted(slices.Values(slices.Concat(m.Pinged, p.Pings))))
	m.Screen, m.text, m.blocks = p.Screen, body.text, blocks
	return nil
}

func hasRichText(blocks []*node) bool {
	return slices.ContainsFunc(blocks, func(n *node) bool { return n.Type == "rich_text" })
}

func (s *Server) writableChannel(id string) (Conversation, reply) {
	channel, ok := s.visibleChannel(id)
	if !ok {
		channel, ok = s.openDirect(id)
	}
	switch {
	case !ok:
		return channel, refusal("channel_not_found")
	case channel.Archived:
		return channel, refusal("is_archived")
	case channel.BotOutside:
		return channel, refusal("not_in_channel")
	}
	return channel, nil
}

func (s *Server) postMessage(c *call) reply {
	channel, refused := s.writableChannel(c.form.Get("channel"))
	if refused != nil {
		return refused
	}
	m := &message{Message: Message{Channel: channel.ID, Thread: c.form.Get("thread_ts")}}
	m.Unfurls = c.form.Get("unfurl_links") != "false" || c.form.Get("unfurl_media") != "false"
	if m.Broadcast = c.flag("reply_broadcast"); m.Broadcast && m.Thread == "" {
		return s.malformed(c, "invalid_arguments", "reply_broadcast needs thread_ts")
	}
	if refused := s.repliable(channel, m.Thread); refused != nil {
		return refused
	}
	if raw := c.form.Get("metadata"); raw != "" {
		if json.Unmarshal([]byte(raw), &m.metadata) != nil || m.metadata.Type == "" || m.metadata.Payload == nil {
			return s.malformed(c, "invalid_metadata_format")
		}
	}
	if refused := s.fill(c, m, c.content()); refused != nil {
		return refused
	}
	s.add(m)
	return reply{"channel": m.Channel, "ts": m.TS, "message": m.wire(true)}
}

// repliable refuses a thread that takes no reply. No thread at all is fine.
func (s *Server) repliable(channel Conversation, thread string) reply {
	switch parent := s.message(channel.ID, thread); {
	case thread == "":
	case channel.NoThreads:
		return refusal("restricted_action_non_threadable_channel")
	case parent == nil || parent.Thread != "":
		return refusal("cannot_reply_to_message")
	}
	return nil
}

func (s *Server) postEphemeral(c *call) reply {
	channel, refused := s.writableChannel(c.form.Get("channel"))
	if refused != nil {
		return refused
	}
	m := &message{Message: Message{Channel: channel.ID, Thread: c.form.Get("thread_ts")}, only: c.form.Get("user")}
	if _, ok := s.users[m.only]; !ok {
		return refusal("user_not_in_channel")
	}
	if refused := s.repliable(channel, m.Thread); refused != nil {
		return refused
	}
	if m.Thread != "" && s.message(channel.ID, m.Thread).replies == 0 {
		s.violate("chat.postEphemeral: nobody sees a message in a thread that has no replies")
	}
	if refused := s.fill(c, m, c.content()); refused != nil {
		return refused
	}
	s.add(m)
	s.whispers = append(s.whispers, m)
	return reply{"message_ts": m.TS}
}

func (s *Server) editable(c *call) (*message, reply) {
	channel, ok := s.visibleChannel(c.form.Get("channel"))
	m := s.message(channel.ID, c.form.Get("ts"))
	switch {
	case !ok:
		return nil, refusal("channel_not_found")
	case channel.Archived:
		return nil, refusal("is_inactive")
	case m == nil:
		return nil, refusal("message_not_found")
	}
	return m, nil
}

func (s *Server) chatUpdate(c *call) reply {
	m, refused := s.editable(c)
	if refused != nil {
		return refused
	}
	if c.flag("reply_broadcast") {
		return s.broadcast(c, m)
	}
	if len(c.form.Get("text")) > maxUpdateTextBytes {
		return s.malformed(c, "msg_too_long")
	}
	if refused := s.fill(c, m, c.content()); refused != nil {
		return refused
	}
	m.Edits++
	return reply{"channel": m.Channel, "ts": m.TS, "text": m.text}
}

func (s *Server) broadcast(c *call, m *message) reply {
	switch body := c.content(); {
	case body.text != "" || body.blocks != "":
		return s.malformed(c, "no_dual_broadcast_content_update")
	case m.Thread == "" || m.Broadcast:
		return refusal("cant_broadcast_message")
	}
	m.Broadcast = true
	return reply{"channel": m.Channel, "ts": m.TS, "text": m.text}
}

func (s *Server) chatDelete(c *call) reply {
	m, refused := s.editable(c)
	if refused != nil {
		return refused
	}
	s.remove(m)
	return reply{"channel": m.Channel, "ts": m.TS}
}

// history serves conversations.history, newest first, and conversations.replies, oldest first.
func (s *Server) history(c *call) reply {
	s.scan()
	channel, ok := s.visibleChannel(c.form.Get("channel"))
	thread := c.form.Get("ts")
	switch {
	case !ok:
		return refusal("channel_not_found")
	case !s.granted(channel.scope("history")):
		return s.missingScope(channel.scope("history"))
	case channel.BotOutside:
		return refusal("not_in_channel")
	case c.method == "conversations.replies" && s.message(channel.ID, thread) == nil:
		return refusal("thread_not_found")
	}
	found := []object{}
	for _, m := range s.messages {
		listed := m.Thread == thread || thread == "" && m.Broadcast
		if m.Channel == channel.ID && m.only == "" && (m.TS == thread || listed && m.TS > c.form.Get("oldest")) {
			found = append(found, m.wire(c.flag("include_all_metadata")))
		}
	}
	if thread == "" {
		slices.Reverse(found)
	}
	return page(c, found)
}

// page gives fewer messages than were asked for, as Slack may.
func page(c *call, found []object) reply {
	const size = 15
	start, _ := strconv.Atoi(c.form.Get("cursor"))
	start = min(start, len(found))
	end, next := min(start+size, len(found)), ""
	if end < len(found) {
		next = strconv.Itoa(end)
	}
	return reply{"messages": found[start:end], "has_more": next != "", "response_metadata": object{"next_cursor": next}}
}

func (m *message) wire(withPayload bool) object {
	wire := object{
		"type": "message", "user": BotUser, "bot_id": botID, "app_id": appID, "ts": m.TS, "text": m.text,
		"blocks": json.RawMessage(cmp.Or(m.Blocks, "[]")),
	}
	if m.Thread != "" {
		wire["thread_ts"] = m.Thread
	}
	if m.replies > 0 {
		wire["thread_ts"], wire["reply_count"] = m.TS, m.replies
	}
	if m.Broadcast {
		wire["subtype"] = "thread_broadcast"
	}
	if len(m.uploads) > 0 {
		var files []object
		for _, u := range m.uploads {
			files = append(files, object{"id": u.id, "name": u.Name, "title": u.title, "size": u.length})
		}
		wire["files"] = files
		delete(wire, "bot_id") // A share is not always marked as a bot's.
	}
	if m.metadata != nil {
		wire["metadata"] = metadata{Type: m.metadata.Type}
		if withPayload {
			wire["metadata"] = m.metadata
		}
	}
	return wire
}
