package discordtest

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
)

// maxRoleInThread is the largest role that a mention adds to a thread. The docs give no number; this is the lowest reported.
const maxRoleInThread = 100

func threadLocked() reply { return refuse(http.StatusForbidden, 160005, "Thread is locked") }

func (s *Server) startThread(r request, c *channel) reply {
	var wanted struct {
		Name    string `json:"name"`
		Minutes int    `json:"auto_archive_duration"`
	}
	err := decodeExactly(r.json, &wanted, "name auto_archive_duration")
	if !slices.Contains([]int{0, 60, 1440, 4320, 10080}, wanted.Minutes) {
		err = fmt.Errorf("auto_archive_duration can't be %d", wanted.Minutes)
	}
	if err = errors.Join(err, filled("thread name", wanted.Name, 100)); err != nil {
		return s.invalid("start a thread", err)
	}
	m := s.find(c, r.PathValue("message"))
	switch {
	case c.recipient != nil || c.parent != nil:
		return refuse(http.StatusBadRequest, 50024, "Cannot execute action on this channel type")
	case !s.allows(c, CreateThreads):
		return refuse(http.StatusForbidden, 50013, "Missing Permissions")
	case m == nil:
		return refuse(http.StatusNotFound, 10008, "Unknown Message")
	case s.channels[m.id] != nil:
		return refuse(http.StatusBadRequest, 160004, "A thread has already been created for this message")
	}
	thread := &channel{id: m.id, parent: c, name: wanted.Name}
	s.channels[thread.id], c.threads = thread, append(c.threads, thread)
	return s.getChannel(r, thread)
}

// reopenThread is the one change to a channel that a bot without Manage Threads has a use for.
func (s *Server) reopenThread(r request, c *channel) reply {
	var wanted struct {
		Archived *bool `json:"archived"`
	}
	if err := decodeExactly(r.json, &wanted, "archived"); err != nil || wanted.Archived == nil || *wanted.Archived || c.parent == nil {
		return s.invalid("change a channel", errors.Join(err, errors.New("only a thread can be changed, and only to unarchive it")))
	}
	if c.locked || !s.allows(c, SendMessages) {
		return refuse(http.StatusForbidden, 50013, "Missing Permissions")
	}
	c.archived = false
	return s.getChannel(r, c)
}

func (s *Server) holders(roleID string) int {
	count := 0
	for _, u := range s.users {
		if slices.Contains(u.profile.Roles, roleID) {
			count++
		}
	}
	return count
}

// AddThread adds a thread that starts from no message, and returns its ID.
func (s *Server) AddThread(channelID string) string {
	defer s.write()()
	id := s.newID()
	s.channels[id] = &channel{id: id, parent: s.channels[channelID]}
	return id
}

// ThreadName is the name of the thread that was started from a message, or empty if there is none.
func (s *Server) ThreadName(messageID string) string {
	defer s.read()()
	if thread := s.channels[messageID]; thread != nil {
		return thread.name
	}
	return ""
}

// Archive archives a thread, as Discord does when it has been idle.
func (s *Server) Archive(threadID string) {
	defer s.write()()
	s.channels[threadID].archived = true
}

// Lock locks a thread, as a moderator would.
func (s *Server) Lock(threadID string) {
	defer s.write()()
	s.channels[threadID].locked = true
}

// DeleteThread removes a thread with its messages, and leaves the message that it started from.
func (s *Server) DeleteThread(threadID string) {
	defer s.write()()
	thread := s.channels[threadID]
	for _, m := range slices.Clone(thread.messages) {
		s.remove(m)
	}
	delete(s.channels, threadID)
}
