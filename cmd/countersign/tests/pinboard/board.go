package pinboard

import (
	"errors"
	"slices"
	"sync"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
)

// How a Board refuses.
var (
	ErrNoPin     = errors.New("no such pin")
	ErrForbidden = errors.New("forbidden")
	ErrDown      = errors.New("down")
	ErrNoFiles   = errors.New("files are not allowed")
	// ErrBusy and ErrReplyLost happen once. With ErrReplyLost, the pin is stored.
	ErrBusy      = errors.New("busy")
	ErrReplyLost = errors.New("the reply was lost")
)

// Pin is a card on a wall. A person's ID names their private wall.
type Pin struct {
	ID, Wall string
	// Under is the ID of the pin that this one replies to.
	Under string
	// Thread is the ID of the pin in whose thread it is. With Broadcast, it shows on the wall too.
	Thread    string
	Broadcast bool
	Card      card.Card
	// Files are the content of the card's attachments.
	Files [][]byte
	Edits int
	// Pinged are those whom it ever mentioned.
	Pinged []card.Mention
}

// Board is the service itself, in memory.
type Board struct {
	mu    sync.Mutex
	pins  []Pin
	fault error
	// restricted keeps the bot from pinning files.
	restricted bool
	// listening holds the conversation of the node that is attached.
	listening chan bot.Conversation
}

// NewBoard makes an empty Board.
func NewBoard() *Board { return &Board{listening: make(chan bot.Conversation, 1)} }

func (b *Board) attach(conversation bot.Conversation) (detach func()) {
	b.listening <- conversation
	return func() { <-b.listening }
}

// Conversation waits for a node to listen, and returns where clicks go.
func (b *Board) Conversation() bot.Conversation {
	conversation := <-b.listening
	b.listening <- conversation
	return conversation
}

// Put adds a pin, or replaces the one with its ID. One whose thread is gone goes on the wall.
func (b *Board) Put(pin Pin, mustExist bool) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	fault := b.fault
	if errors.Is(fault, ErrBusy) || errors.Is(fault, ErrReplyLost) {
		b.fault = nil
	}
	pin.Pinged = pin.Card.Mentions
	switch i := slices.IndexFunc(b.pins, func(other Pin) bool { return other.ID == pin.ID }); {
	case fault != nil && !errors.Is(fault, ErrReplyLost):
	case b.restricted && len(pin.Files) > 0:
		return ErrNoFiles
	case i >= 0:
		// A pin stays where it was put.
		old := b.pins[i]
		pin.Thread, pin.Broadcast = old.Thread, old.Broadcast
		pin.Pinged, pin.Edits = slices.Concat(old.Pinged, pin.Pinged), old.Edits+1
		b.pins[i] = pin
	case mustExist:
		return ErrNoPin
	default:
		if !slices.ContainsFunc(b.pins, func(head Pin) bool { return head.ID == pin.Thread }) {
			pin.Thread = ""
		}
		b.pins = append(b.pins, pin)
	}
	return fault
}

// Pins lists a wall's pins, oldest first.
func (b *Board) Pins(wall string) []Pin {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(b.pins), func(pin Pin) bool { return pin.Wall != wall })
}

// TakeDown removes a pin, as a person might.
func (b *Board) TakeDown(id string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pins = slices.DeleteFunc(b.pins, func(pin Pin) bool { return pin.ID == id })
}

// Restrict takes away the bot's permission to pin files.
func (b *Board) Restrict() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.restricted = true
}

// Fail makes Put fail, until it is called with nil.
func (b *Board) Fail(fault error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.fault = fault
}
