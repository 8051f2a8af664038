package review

import (
	"slices"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/privacy"
	"github.com/countersign-bot/countersign/review/refuse"
)

// admit prepares a session for a request, and returns as much of what that request says as the session may keep.
// What a private request said never stays on a session that everyone can read.
func (s *Session) admit(info SessionInfo, private bool) SessionInfo {
	s.HoldsPrivate = s.HoldsPrivate || private
	switch {
	case private && s.Private == nil:
		return SessionInfo{ID: info.ID, Mode: info.Mode}
	case !private && s.Private != nil:
		s.Private, s.SessionInfo = nil, SessionInfo{ID: s.ID, Mode: s.Mode, ForkedFrom: s.ForkedFrom}
	}
	return info
}

// asTold is a copy of the session with all that a request says, for that request alone.
func (s *Session) asTold(info SessionInfo, harness bool) *Session {
	told := *s
	told.merge(info, harness)
	return &told
}

// seesSession reports whether an actor may know of a session. One that holds only private work is for its owner, and for the readers of any of that.
func (e *Engine) seesSession(tx Reader, actor identity.Actor, s *Session) (bool, error) {
	if s.Private == nil {
		return true, nil
	}
	viewer, err := e.viewerOf(tx, actor)
	if err != nil || viewer.Sees(s.Private) {
		return err == nil, err
	}
	return readsPrivateIn(tx, s, &viewer)
}

// readsPrivateIn reports whether a session has a private review for a viewer or, without one, for anybody.
func readsPrivateIn(tx Reader, s *Session, viewer *privacy.Viewer) (bool, error) {
	n, err := tx.Reviews().Count(Query{For: viewer, OnlyPrivate: true, Agent: s.Agent, Session: s.ID, Limit: 1})
	return n > 0, err
}

// visibleSession is an agent's session or, with no agent, the newest of that ID that the actor may know of.
func (e *Engine) visibleSession(tx Reader, actor identity.Actor, agent, id string) (*Session, error) {
	sessions, err := tx.Sessions().Named(agent, id)
	if err != nil {
		return nil, err
	}
	for _, s := range sessions {
		if seen, err := e.seesSession(tx, actor, s); seen || err != nil {
			return s, err
		}
	}
	return nil, refuse.ErrNoRow
}

// readersOfMessage keeps a message to its writer and the agent's owner if the writer knows of private work in the session, which it may be about.
func (c *commit) readersOfMessage(s *Session) (privacy.Circle, error) {
	keys, err := identity.LiveKeys(c.Keys(), s.Agent)
	if err != nil {
		return nil, err
	}
	writer, ownerID := c.actor.Person.ID, ""
	if len(keys) > 0 {
		ownerID = keys[0].OwnerID
	}
	readers := privacy.Of(privacy.Person(writer), privacy.Person(ownerID))
	if s.HoldsPrivate && writer == ownerID {
		return readers, nil
	}
	viewer, err := c.engine.viewerOf(c.Reader(), c.actor)
	if err != nil {
		return nil, err
	}
	if knows, err := readsPrivateIn(c.Reader(), s, &viewer); !knows {
		return nil, err
	}
	return readers, nil
}

// MessagesFor lists the waiting messages that a viewer may read.
func (s *Session) MessagesFor(viewer privacy.Viewer) []Message {
	return slices.DeleteFunc(slices.Clone(s.Messages), func(m Message) bool { return !viewer.Sees(m.Private) })
}

// readersOfNotice keeps to the owner what an agent may say of private work: the digest of a session that has any,
// and a notification from a session that has nothing else.
func (c *commit) readersOfNotice(notice Notice) (privacy.Circle, error) {
	if notice.Session == "" {
		return nil, nil
	}
	s, err := refuse.OrNil(c.Sessions().Get(c.actor.Key.Agent, notice.Session))
	if s == nil {
		return nil, err
	}
	private := s.Private != nil || notice.Digest && s.HoldsPrivate
	if notice.Digest && !private {
		private, err = readsPrivateIn(c.Reader(), s, nil) // A new policy may have made one private.
	}
	if !private {
		return nil, err
	}
	return ownerAndKey(c.actor.Key), nil
}
