package slacktest

import (
	"encoding/json"
	"maps"
	"slices"
	"time"
)

const triggerLife = 3 * time.Second

// View is a modal or the Home tab as it was when it was read.
type View struct {
	Screen
	// Title and Submit are empty on the Home tab, and Submit on a modal that can only be closed.
	Title, Submit string
	Inputs        []Input
	// Errors are the app's objections to the last submission.
	Errors []string
	// Problems are the same, by the labels of their fields.
	Problems map[string]string
	// Updates counts the times that the app replaced its content.
	Updates int
}

type view struct {
	View
	id, hash string
	source   *node
	// typed survives an update for each field that keeps its block ID, as in Slack.
	typed map[string][]string
}

type trigger struct {
	user    string
	issued  time.Time
	used    bool
	inModal bool
	opened  *view
}

func (s *Server) newTrigger(user string, inModal bool) string {
	id := s.newID("trigger.")
	s.triggers[id] = &trigger{user: user, issued: s.now(), inModal: inModal}
	return id
}

func (s *Server) spendTrigger(c *call) (*trigger, reply) {
	t := s.triggers[c.form.Get("trigger_id")]
	switch {
	case t == nil:
		return nil, s.malformed(c, "invalid_trigger_id")
	case t.used:
		return nil, refusal("exchanged_trigger_id")
	case s.now().Sub(t.issued) > triggerLife:
		return nil, refusal("expired_trigger_id")
	}
	t.used = true
	return t, nil
}

// draw checks a view's JSON and shows it in v. It returns the refusal, if any.
func (s *Server) draw(c *call, v *view, raw, kind string) reply {
	if len(raw) > maxViewBytes {
		return s.malformed(c, "view_too_large")
	}
	source, problems := parseView(raw, kind)
	if len(problems) > 0 {
		return s.malformed(c, "invalid_arguments", problems...)
	}
	var sent struct{ Blocks json.RawMessage }
	_ = json.Unmarshal([]byte(raw), &sent) // It has just been parsed.
	p := s.paint(source.Blocks, string(sent.Blocks))
	for i := range p.Buttons {
		p.Buttons[i].view = v
	}
	if v.id == "" {
		v.id, v.typed = s.newID("V"), map[string][]string{}
	} else {
		v.Updates++
	}
	v.source, v.hash = source, s.newID("hash.")
	maps.DeleteFunc(v.typed, func(id string, _ []string) bool { return v.input(id) == nil })
	v.View = View{Screen: p.Screen, Title: source.Title.words(), Submit: source.Submit.words(), Updates: v.Updates}
	return nil
}

func (s *Server) viewsOpen(c *call) reply {
	t, refused := s.spendTrigger(c)
	if refused != nil {
		return refused
	}
	if t.inModal {
		return s.malformed(c, "invalid_arguments", "a click in a modal can update it, not open another")
	}
	v := &view{}
	if refused := s.draw(c, v, c.form.Get("view"), "modal"); refused != nil {
		return refused
	}
	s.modals[t.user], t.opened = v, v
	return reply{"view": v.wire()}
}

func (s *Server) viewsUpdate(c *call) reply {
	for _, v := range s.modals {
		if v.id == c.form.Get("view_id") {
			return s.redraw(c, v, "modal")
		}
	}
	return refusal("not_found")
}

func (s *Server) viewsPublish(c *call) reply {
	user := c.form.Get("user_id")
	if _, ok := s.users[user]; !ok {
		return s.malformed(c, "invalid_arguments", "no such user")
	}
	if s.homes[user] == nil {
		s.homes[user] = &view{}
	}
	return s.redraw(c, s.homes[user], "home")
}

func (s *Server) redraw(c *call, v *view, kind string) reply {
	if hash := c.form.Get("hash"); hash != "" && hash != v.hash {
		return refusal("hash_conflict")
	}
	if refused := s.draw(c, v, c.form.Get("view"), kind); refused != nil {
		return refused
	}
	return reply{"view": v.wire()}
}

func (v *view) snapshot() View {
	shown := v.View
	for _, input := range v.inputs() {
		shown.Inputs = append(shown.Inputs, v.shown(input))
	}
	return shown
}

func (v *view) wire() object {
	values := object{}
	for _, input := range v.inputs() {
		values[input.BlockID] = object{input.Element.ActionID: v.state(input)}
	}
	return object{
		"id": v.id, "hash": v.hash, "type": v.source.Type, "team_id": Team, "app_id": appID, "app_installed_team_id": Team,
		"callback_id": v.source.CallbackID, "private_metadata": v.source.PrivateMetadata,
		"blocks": json.RawMessage(v.Blocks), "state": object{"values": values},
	}
}

// settle applies the app's acknowledgement of a submission.
func (s *Server) settle(user string, v *view, ack []byte) {
	var answer struct {
		Action string `json:"response_action"`
		Errors map[string]string
		View   json.RawMessage
	}
	c := &call{method: "view_submission"}
	if len(ack) > 0 && json.Unmarshal(ack, &answer) != nil {
		answer.Action = "unreadable"
	}
	v.Errors, v.Problems = nil, nil
	switch answer.Action {
	case "", "clear":
		if s.modals[user] == v {
			delete(s.modals, user)
		}
	case "update":
		s.draw(c, v, string(answer.View), "modal")
	case "errors":
		for _, blockID := range slices.Sorted(maps.Keys(answer.Errors)) {
			if input, text := v.input(blockID), answer.Errors[blockID]; input != nil && text != "" {
				v.object(input, text)
			} else {
				s.violate("view_submission: the error %q is empty, or %q is no input block", text, blockID)
			}
		}
	default:
		s.violate("view_submission: response_action is %s", answer.Action)
	}
}
