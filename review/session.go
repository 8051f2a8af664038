package review

import (
	"cmp"
	"context"
	"time"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/privacy"
	"github.com/countersign-bot/countersign/review/refuse"
)

// Mode is how far a session may go.
type Mode string

// The modes.
const (
	// ModeExecute leaves every action to the rules.
	ModeExecute Mode = "execute"
	// ModeInvestigate refuses whatever is not read-only.
	ModeInvestigate Mode = "investigate"
)

// SessionInfo is what a request says of the session that it comes from. Every field is optional.
type SessionInfo struct {
	ID         string `json:"id,omitempty"`
	Turn       string `json:"turn,omitempty"`
	Device     string `json:"device,omitempty"`
	Workspace  string `json:"workspace,omitempty"`
	Intent     string `json:"intent,omitempty"`
	OSUser     string `json:"os_user,omitempty"`
	StartedAs  string `json:"started_as,omitempty"`
	Mode       Mode   `json:"mode,omitempty"`
	ForkedFrom string `json:"forked_from,omitempty"`
	// Subagent names the helper of the agent that made this request. The session does not keep it.
	Subagent string `json:"subagent,omitempty"`
	// IntentVouched says that Intent came with a harness key. The engine sets it and ignores what is sent.
	IntentVouched bool `json:"intent_vouched,omitempty"`
}

func (s SessionInfo) check() error {
	if s.Mode != "" && s.Mode != ModeExecute && s.Mode != ModeInvestigate {
		return refuse.Invalid("session.mode is %q. Use investigate or execute.", clip.Line(string(s.Mode), 40))
	}
	return cmp.Or(
		input.Identifier("session.id", s.ID), input.Identifier("session.turn", s.Turn), input.Identifier("session.forked_from", s.ForkedFrom),
		input.Fit(input.Text("session.device", s.Device, input.MaxID), input.Text("session.os_user", s.OSUser, input.MaxID), input.Text("session.workspace", s.Workspace, 4096),
			input.Text("session.subagent", s.Subagent, input.MaxID), input.Text("session.started_as", s.StartedAs, MaxContext), input.Text("session.intent", s.Intent, MaxIntent)),
	)
}

func (s SessionInfo) masked() SessionInfo {
	s.Intent, s.StartedAs, s.Subagent, s.IntentVouched = mask.Text(s.Intent), mask.Text(s.StartedAs), mask.Text(s.Subagent), false
	return s
}

// Session is what is known of one run of an agent.
type Session struct {
	Agent string `json:"agent"`
	SessionInfo
	// Connection gets a new value when an ended session comes back, so that its earlier grants no longer match.
	Connection string `json:"connection"`
	// Carried says that a harness key has reported on it.
	Carried bool `json:"carried,omitempty"`
	// Private is set while only private requests have named it. HoldsPrivate says that any has.
	Private      privacy.Circle `json:"private,omitempty"`
	HoldsPrivate bool           `json:"holds_private,omitempty"`
	// Messages wait for its next verdict.
	Messages   []Message    `json:"messages,omitempty"`
	HandedOver []HandedOver `json:"handed_over,omitempty"`
	CreatedAt  time.Time    `json:"created_at"`
	EndedAt    time.Time    `json:"ended_at,omitzero"`
}

// merge takes in what a request says. Only a harness key vouches for intent, loosens the mode, or changes what one reported.
func (s *Session) merge(info SessionInfo, harness bool) {
	if s.Carried = s.Carried || harness; harness || !s.Carried {
		s.Turn, s.Device, s.Workspace = cmp.Or(info.Turn, s.Turn), cmp.Or(info.Device, s.Device), cmp.Or(info.Workspace, s.Workspace)
		s.OSUser, s.StartedAs = cmp.Or(info.OSUser, s.OSUser), cmp.Or(info.StartedAs, s.StartedAs)
	}
	if info.Intent != "" && (harness || !s.IntentVouched) {
		s.Intent, s.IntentVouched = info.Intent, harness
	}
	if info.Mode == ModeInvestigate || harness && info.Mode != "" {
		s.Mode = info.Mode
	}
}

// touchSession brings the agent's session up to date. Without an ID, it lasts for this request alone.
func (c *commit) touchSession(info SessionInfo, private bool) (*Session, error) {
	key := c.actor.Key
	fresh := &Session{Agent: key.Agent, SessionInfo: SessionInfo{ID: info.ID, Mode: ModeExecute, ForkedFrom: info.ForkedFrom}, CreatedAt: c.now}
	var readers privacy.Circle
	if private {
		readers = ownerAndKey(key)
	}
	fresh.Private = readers
	var stored *Session
	var err error
	if info.ID != "" {
		if stored, err = refuse.OrNil(c.Sessions().Get(key.Agent, info.ID)); err != nil {
			return nil, err
		}
	}
	if stored == nil && info.ForkedFrom != "" {
		// A fork inherits no plan and no grant, but it is no way out of investigate mode.
		if parent, err := refuse.OrNil(c.Sessions().Get(key.Agent, info.ForkedFrom)); err != nil {
			return nil, err
		} else if parent != nil {
			fresh.Mode = parent.Mode
		}
	}
	s := *cmp.Or(stored, fresh)
	before := s
	s.merge(s.admit(info, private), key.Harness)
	if info.ID == "" {
		return &s, nil
	}
	if s.Connection == "" || !s.EndedAt.IsZero() {
		s.Connection, s.EndedAt = identity.NewID("con"), time.Time{}
	}
	if s.SessionInfo == before.SessionInfo && s.Connection == before.Connection && s.Carried == before.Carried &&
		s.HoldsPrivate == before.HoldsPrivate && len(s.Private) == len(before.Private) {
		return &s, nil
	}
	// The request's own event covers the rest of what it reported.
	if s.Intent != before.Intent && s.Intent != "" || s.Mode != before.Mode {
		c.record(ledger.Event{Type: ledger.EventSessionChanged, Agent: s.Agent, Session: s.ID, Summary: s.headline(), Detail: s.Intent, Private: readers})
	}
	return &s, c.Sessions().Save(&s)
}

func (s *Session) headline() string {
	switch {
	case s.Intent == "":
		return "Mode " + string(s.Mode)
	case s.IntentVouched:
		return "Mode " + string(s.Mode) + "; intent as the host reported it"
	}
	return "Mode " + string(s.Mode) + "; intent by the agent's own account"
}

// ReportSession registers an agent's session, or updates it.
func (e *Engine) ReportSession(ctx context.Context, actor identity.Actor, info SessionInfo) (*Session, error) {
	if err := cmp.Or(actor.MustBeAgent(), input.Required(input.Text("session.id", info.ID, input.MaxID)), info.check()); err != nil {
		return nil, err
	}
	info = info.masked()
	return produce(ctx, e, actor, func(c *commit) (*Session, error) {
		if err := c.lockAgent(); err != nil {
			return nil, err
		}
		s, err := c.touchSession(info, false)
		if err != nil {
			return nil, err
		}
		if len(c.events) == 0 {
			c.record(ledger.Event{Type: ledger.EventSessionChanged, Agent: s.Agent, Session: s.ID, Summary: s.headline()})
		}
		return s, c.touchHeads(s.Agent, s.ID)
	})
}

func (e *Engine) findSession(tx Reader, actor identity.Actor, agent, id string) (*Session, error) {
	agent, err := actor.AgentScope(agent)
	if err != nil {
		return nil, err
	}
	s, err := e.visibleSession(tx, actor, agent, id)
	return s, refuse.OrNotFound(err, "There is no session %q. It exists once a review, an action or a report has named it; an agent sees only its own.", clip.Line(id, 60))
}
