// Package pinboard is a made-up chat platform, which only tests wire in. It shows that a platform needs nothing
// outside its folder but one entry in server.Chats, and is the smallest example of an adapter.
package pinboard

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/delivery"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/platform"
)

// Name is the platform's name in policies, JSON, flags and settings.
const Name = "pinboard"

// Adapter declares the platform, and connects to a Board where a real adapter would dial a service.
func Adapter(board *Board) bot.Adapter {
	return bot.Adapter{
		Platform: platform.Platform{
			Name: Name, Title: "Pin Board",
			User:    platform.Shape{Noun: "pinner", Pattern: `~\w+`, Hint: "It starts with a tilde."},
			Channel: platform.Shape{Noun: "wall", Pattern: `/\w+`, Hint: "Start it with a slash"},
			Group:   platform.Shape{Noun: "circle", Pattern: `\+\w+`, Hint: "Start it with a plus"},
		},
		Settings: []string{"WALL"},
		Connect: func(settings map[string]string, conversation bot.Conversation, _ *slog.Logger) (bot.Surface, error) {
			return &surface{board: board, wall: settings["WALL"], conversation: conversation}, nil
		},
	}
}

type surface struct {
	board        *Board
	wall         string
	conversation bot.Conversation
}

func (*surface) Name() identity.Via  { return Name }
func (*surface) Pace() time.Duration { return 0 }
func (*surface) Health() bot.Check   { return bot.Check{Name: Name} }

func (s *surface) Doctor(_ context.Context, walls []string) (checks []bot.Check) {
	for _, wall := range append([]string{s.wall}, walls...) {
		checks = append(checks, bot.Check{Name: "Pin Board wall " + wall})
	}
	return checks
}

func (s *surface) Listen(ctx context.Context) error {
	defer s.board.attach(s.conversation)()
	<-ctx.Done()
	return nil
}

// Show pins a card under its key, so that repeating an attempt can't make a second pin. The key is all its state.
func (s *surface) Show(ctx context.Context, m delivery.Message) error {
	state := []byte(`"` + m.Key + `"`)
	pin := Pin{
		ID: string(state), Wall: cmp.Or(m.Route.User, m.Route.Channel, s.wall), Card: m.Card,
		Under: string(m.Under), Thread: string(m.Thread), Broadcast: m.Broadcast,
	}
	if m.OnlyIfPosted && !slices.ContainsFunc(s.board.Pins(pin.Wall), func(other Pin) bool { return other.ID == pin.ID }) {
		return nil
	}
	for i := range m.Card.Attachments {
		data, err := m.Attachment(ctx, i)
		if err != nil {
			return err
		}
		pin.Files = append(pin.Files, data)
	}
	switch err := s.board.Put(pin, m.State != nil); {
	case errors.Is(err, ErrNoPin):
		return &delivery.Failure{Problem: "The pin was taken down.", Gone: true}
	case errors.Is(err, ErrNoFiles):
		return &delivery.Failure{Problem: "The bot may not pin files.", NoFiles: true}
	case errors.Is(err, ErrBusy):
		return &delivery.Failure{Problem: "Pin Board is limiting our rate.", RetryAfter: time.Second}
	case errors.Is(err, ErrForbidden):
		return &delivery.Failure{Problem: "The bot may not pin there.", Fix: "Invite it.", Lasting: true}
	case err != nil:
		return err
	}
	return m.Save(ctx, state)
}
