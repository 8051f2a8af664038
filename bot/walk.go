package bot

import (
	"context"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/queue"
	"github.com/countersign-bot/countersign/review/sheet"
)

// tooSoon is how long after a review took another's place a click on it counts as the second half of a double tap.
// It includes the time that the platform takes to draw the card and to send the click.
const tooSoon = 1500 * time.Millisecond

// A walker is a person who goes through their queue in one private message.
type walker struct {
	*Bot
	card.Walk
	user    identity.ChatUser
	pressed card.Control
}

func (b *Bot) walker(user identity.ChatUser, control string) (walker, bool) {
	walk, walking := card.WalkOf(control)
	pressed, known := card.ParseControl(control)
	return walker{Bot: b, Walk: walk, user: user, pressed: pressed}, walking && known
}

// click handles a press on the walk. What is not about the walk itself is handled as anywhere else.
func (w walker) click(ctx context.Context, control string) Reply {
	switch {
	case w.pressed.Verb == card.VerbSkip:
		return w.orRefusal(w.moveOn(ctx, sheet.Receipt{}))
	case w.pressed.Verb == card.VerbQueueAt:
		return w.orRefusal(w.list(ctx))
	case w.engine.Now().Sub(w.ShownAt).Abs() < tooSoon:
		return w.orRefusal(w.present(ctx, w.pressed.ID, "That tap came before you could have read this, so nothing was decided."))
	}
	reply := w.handleClick(ctx, w.user, control)
	return w.follow(ctx, reply, reply.transcript != "")
}

// follow leads on from an answer, unless the reply hands back typed text. It keeps any other reply on the walk.
func (w walker) follow(ctx context.Context, reply Reply, handsBack bool) Reply {
	w.ShownAt = time.Time{}
	if reply.Form != nil {
		reply.Form.Control = w.Carry(reply.Form.Control)
		return reply
	}
	if reply.receipt.Deed != "" && !handsBack {
		// If this fails, the plain reply still says what became of the answer.
		if next, err := w.moveOn(ctx, reply.receipt); err == nil {
			return next
		}
	}
	// A form or an edit that was begun has no way back once its card is replaced.
	holdsTyped := slices.ContainsFunc(reply.Card.Buttons, func(b card.Button) bool {
		c, _ := card.ParseControl(b.Control)
		return c.Ticket != ""
	})
	switch {
	case reply.receipt.Deed != "":
		reply.Card.AddWayOn(w.pressed.ID, card.LabelNext, "")
	case !holdsTyped:
		reply.Card.AddWayOn(w.pressed.ID, card.LabelSkip, w.progress(ctx, w.pressed.ID))
	}
	w.CarryAll(reply.Card, w.pressed.ID)
	reply.Done = false
	return reply
}

// progress is empty if it can't be told, which is no reason to withhold a review.
func (w walker) progress(ctx context.Context, id string) string {
	actor, err := w.engine.Identify(ctx, w.user, "")
	if err != nil {
		return ""
	}
	place, _ := queue.Of(w.engine, actor, review.Filter{}).Place(ctx, id)
	return place.Progress(w.Cleared)
}

// moveOn shows the review that follows the one that was pressed, or the end of the queue.
func (w walker) moveOn(ctx context.Context, did sheet.Receipt) (Reply, error) {
	last, err := w.visit(ctx, w.user, w.pressed)
	if err != nil {
		return Reply{}, err
	}
	// The second half of a double tap finds the person's own answer.
	if me := last.actor.Ref().ID; did.Late && slices.ContainsFunc(last.review.StandingVotes(), func(v review.Vote) bool { return v.By.ID == me }) {
		did = sheet.Answered(last.review.Review, me)
	}
	w.Cleared += did.Cleared
	next, place, err := queue.Of(w.engine, last.actor, review.Filter{}).Step(ctx, last.review.Review)
	reply := Reply{Card: card.QueueEnd(place.Remainder(), place.Waiting)}
	if err == nil && next != nil {
		reply, err = w.present(ctx, next.ID, "")
	}
	if err == nil && did.Deed != "" {
		reply.Card.AddReceipt(last.review.Review, did, w.site)
	}
	return reply, err
}

// present shows a review that nobody asked for by name: as its card if that holds all of it, and else as its full view.
func (w walker) present(ctx context.Context, id, notice string) (Reply, error) {
	v, err := w.visit(ctx, w.user, card.Control{Verb: card.VerbView, ID: id})
	if err != nil {
		return Reply{}, err
	}
	reply := Reply{Card: v.review.Glance()}
	if reply.Card == nil {
		if reply, err = v.show(ctx, 0, ""); err != nil {
			return Reply{}, err
		}
	}
	if notice != "" {
		reply.Card.AddNotice(notice)
	}
	reply.Card.AddWayOn(id, card.LabelSkip, w.progress(ctx, id))
	w.ShownAt = w.engine.Now()
	w.CarryAll(reply.Card, id)
	return reply, nil
}

// list is the queue from the review that was pressed on.
func (w walker) list(ctx context.Context) (Reply, error) {
	v, err := w.visit(ctx, w.user, w.pressed)
	if err != nil {
		return Reply{}, err
	}
	place, err := queue.Of(w.engine, v.actor, review.Filter{}).Place(ctx, v.review.ID)
	if err != nil {
		return Reply{}, err
	}
	if place.Position > 0 && place.Position <= card.PageItems {
		return w.queue(ctx, v.actor, "")
	}
	return w.queue(ctx, v.actor, queue.CursorAt(v.review.Review))
}
