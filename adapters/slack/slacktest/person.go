package slacktest

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
)

// Person is Slack as one user has it. Each act returns once the app has acknowledged it, or with ErrNoAck.
// What the app shows in reply may come later: wait for it.
type Person struct {
	ID string
	s  *Server
}

var errNoModal = errors.New("no modal is open")

// As is the side of a user who was added with AddUser.
func (s *Server) As(user string) *Person { return &Person{ID: user, s: s} }

// Click presses the button that Screen.Button finds for label.
func (p *Person) Click(on Screen, label string) error {
	button, err := on.Button(label)
	if err != nil {
		return err
	}
	return p.Press(button)
}

// Press presses a button of a message, a modal or the Home tab.
func (p *Person) Press(b Button) error {
	_, err := p.s.deliver(interactive, p.blockAction(b))
	return err
}

// Reaction is what one press brought: an ephemeral message, or a modal that opened or changed.
type Reaction struct {
	Private *Message
	Modal   *View
	// Untied marks a Private that came by chat.postEphemeral, and so may answer an earlier press in the same place.
	Untied bool
}

// PressAndWait presses a button and waits for the reaction to that very press.
func (p *Person) PressAndWait(ctx context.Context, b Button) (Reaction, error) {
	s := p.s
	payload := p.blockAction(b)
	s.mu.Lock()
	pressed, updates := s.triggers[fmt.Sprint(payload["trigger_id"])], 0
	response := s.responses[path.Base(fmt.Sprint(payload["response_url"]))]
	if pressed.inModal {
		updates = b.view.Updates
	}
	whispers := len(s.whispers)
	s.mu.Unlock()
	if _, err := s.deliver(interactive, payload); err != nil {
		return Reaction{}, err
	}
	var reaction Reaction
	err := s.Wait(ctx, func() bool {
		defer s.read()()
		switch {
		case pressed.opened != nil:
			reaction.Modal = new(pressed.opened.snapshot())
		case pressed.inModal && b.view.Updates > updates:
			reaction.Modal = new(b.view.snapshot())
		case response != nil && response.shown != nil:
			reaction.Private = new(response.shown.Message)
		case response != nil:
			reaction.Private = s.claimWhisper(whispers, p.ID, b.message.Message)
			reaction.Untied = reaction.Private != nil
		}
		return reaction != Reaction{}
	})
	if err != nil {
		return Reaction{}, fmt.Errorf("nothing came of pressing %q: %w", b.Label, err)
	}
	return reaction, nil
}

// claimWhisper takes the next message that chat.postEphemeral showed a user where they pressed. Nothing else ties one to its press.
func (s *Server) claimWhisper(from int, user string, pressed Message) *Message {
	for i := from; i < len(s.whispers); i++ {
		if m := s.whispers[i]; m != nil && m.only == user && m.Channel == pressed.Channel && m.Thread == pressed.Thread {
			s.whispers[i] = nil
			return new(m.Message)
		}
	}
	return nil
}

func (p *Person) blockAction(b Button) object {
	s := p.s
	defer s.read()()
	payload := p.interaction("block_actions", b.view != nil && b.view.source.Type == "modal")
	action := object{"type": b.kind, "block_id": b.blockID, "action_id": b.ActionID, "action_ts": fmt.Sprintf("%d.000001", s.now().Unix())}
	if label := (object{"type": "plain_text", "text": b.Label}); b.InMenu {
		action["selected_option"] = object{"text": label, "value": b.Value}
	} else {
		action["text"], action["value"] = label, b.Value
	}
	payload["actions"] = []object{action}
	if b.view != nil {
		payload["container"] = object{"type": "view", "view_id": b.view.id}
		payload["view"] = b.view.wire()
		return payload
	}
	m := b.message
	container := object{"type": "message", "message_ts": m.TS, "channel_id": m.Channel, "is_ephemeral": m.only != ""}
	if m.Thread != "" {
		container["thread_ts"] = m.Thread
	}
	payload["container"] = container
	payload["channel"] = object{"id": m.Channel}
	payload["response_url"] = s.newResponseURL(&responseURL{user: p.ID, channel: m.Channel, original: m})
	if m.only == "" {
		payload["message"] = m.wire(true)
	}
	return payload
}

func (p *Person) interaction(kind string, inModal bool) object {
	u := p.s.users[p.ID]
	return object{
		"type": kind, "api_app_id": appID, "trigger_id": p.s.newTrigger(p.ID, inModal),
		"user": object{"id": p.ID, "username": u.Name, "name": u.Name, "team_id": u.Team},
		"team": object{"id": Team, "domain": "home"},
	}
}

// Private lists the ephemeral messages that the person was sent, oldest first.
func (p *Person) Private() []Message { return p.s.messagesFor(p.ID) }

// WaitPrivate waits for an ephemeral message that contains all the texts.
func (p *Person) WaitPrivate(ctx context.Context, texts ...string) (Message, error) {
	return p.s.waitAmong(ctx, p.Private, texts)
}

// Modal is the open modal.
func (p *Person) Modal() (View, bool) {
	defer p.s.read()()
	if v := p.s.modals[p.ID]; v != nil {
		return v.snapshot(), true
	}
	return View{}, false
}

// Submit submits the open modal. If Slack or the app objects, the modal stays open with Errors.
func (p *Person) Submit() error {
	v, payload, err := p.submission()
	if payload == nil {
		return err
	}
	ack, err := p.s.deliver(interactive, payload)
	if err != nil {
		return err
	}
	defer p.s.change()()
	p.s.settle(p.ID, v, ack)
	return nil
}

func (p *Person) submission() (*view, object, error) {
	defer p.s.change()()
	v := p.s.modals[p.ID]
	if v == nil {
		return nil, nil, errNoModal
	}
	if v.Submit == "" {
		return nil, nil, fmt.Errorf("the modal %q has no submit button", v.Title)
	}
	if v.Errors, v.Problems = nil, nil; !v.complete() {
		return nil, nil, nil
	}
	payload := p.interaction("view_submission", false)
	payload["view"] = v.wire()
	return v, payload, nil
}

// Command runs /countersign with the given text, in the default channel. Get the reply with WaitPrivate.
func (p *Person) Command(text string) error {
	s := p.s
	to := &responseURL{user: p.ID, channel: Channel}
	s.mu.Lock()
	u, installed := s.users[p.ID], s.granted("commands")
	payload := object{
		"command": "/countersign", "text": text, "user_id": p.ID, "user_name": u.Name, "team_id": u.Team, "channel_id": Channel,
		"api_app_id": appID, "is_enterprise_install": "false", "trigger_id": s.newTrigger(p.ID, false), "response_url": s.newResponseURL(to),
	}
	s.mu.Unlock()
	if !installed || u.Team != Team && u.Enterprise == "" {
		return errors.New("/countersign is not a valid command")
	}
	ack, err := s.deliver(slash, payload)
	if len(ack) == 0 {
		return err
	}
	defer s.change()()
	if refused := s.respond(to, ack); refused != nil {
		return fmt.Errorf("/countersign failed with the error %q", refused["error"])
	}
	return nil
}

// OpenHome opens the app's Home tab.
func (p *Person) OpenHome() error {
	p.s.mu.Lock()
	id := p.s.newID("Ev")
	p.s.mu.Unlock()
	_, err := p.s.deliver(event, object{
		"type": "event_callback", "team_id": Team, "api_app_id": appID, "event_id": id,
		"event": object{"type": "app_home_opened", "user": p.ID, "tab": "home", "channel": DirectChannel(p.ID)},
	})
	return err
}

// Home is what the app last published on the person's Home tab.
func (p *Person) Home() (View, bool) {
	defer p.s.read()()
	if v := p.s.homes[p.ID]; v != nil && v.source != nil {
		return v.snapshot(), true
	}
	return View{}, false
}

// WaitHome waits until the Home tab contains all the texts.
func (p *Person) WaitHome(ctx context.Context, texts ...string) (View, error) {
	var shown View
	err := p.s.Wait(ctx, func() (open bool) {
		shown, open = p.Home()
		return open && shown.Has(texts...)
	})
	if err != nil {
		return shown, fmt.Errorf("no Home tab has %.200q: %w\n%.1500s", strings.Join(texts, " … "), err, shown.Text)
	}
	return shown, nil
}
