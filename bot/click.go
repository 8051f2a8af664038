package bot

import (
	"context"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/attachment"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
)

func errUnknownControl() error {
	return &refuse.Error{Code: refuse.CodeInvalidRequest, Detail: "Countersign does not know this button. Use /" + CommandName + " to see what waits for you."}
}

// A visit is one person's click on one review.
type visit struct {
	*Bot
	user    identity.ChatUser
	actor   identity.Actor
	control card.Control
	review  card.Reading
}

func (b *Bot) visit(ctx context.Context, user identity.ChatUser, c card.Control) (visit, error) {
	actor, err := b.engine.Identify(ctx, user, c.ID)
	if err != nil {
		return visit{}, err
	}
	r, err := b.engine.Get(ctx, actor, c.ID)
	if err != nil {
		return visit{}, err
	}
	return visit{Bot: b, user: user, actor: actor, control: c, review: card.Read(r, b.site).From(c)}, nil
}

// Click handles a press on a Button.
func (b *Bot) Click(ctx context.Context, user identity.ChatUser, pressed string) Reply {
	if w, walking := b.walker(user, pressed); walking {
		return w.click(ctx, pressed)
	}
	return b.handleClick(ctx, user, pressed)
}

func (b *Bot) handleClick(ctx context.Context, user identity.ChatUser, pressed string) Reply {
	reply, err := b.click(ctx, user, pressed)
	transcript := reply.transcript
	if reply = b.orWayBack(reply, err, pressed); transcript != "" && !reply.Card.HandBack(transcript) {
		c, _ := card.ParseControl(pressed) // It has a ticket, since something was typed.
		reply.Card.OfferTranscript(c)
	}
	return reply
}

func (b *Bot) click(ctx context.Context, user identity.ChatUser, text string) (Reply, error) {
	c, ok := card.ParseControl(text)
	switch {
	case !ok:
		return Reply{}, errUnknownControl()
	case c.Verb == card.VerbQueue && c.ID == card.QueueStart:
		return b.turnQueue(ctx, user, "")
	case c.Verb == card.VerbQueue:
		return b.turnQueue(ctx, user, c.ID)
	case c.Verb == card.VerbJoin:
		return b.join(ctx, invocation{user: user})
	case c.Verb == card.VerbReadMessage:
		return b.readNotification(ctx, user, c)
	case c.Verb == card.VerbMessage:
		return b.offerMessage(ctx, user, c)
	case c.Verb == card.VerbSessionQueue:
		return b.sessionQueue(ctx, user, c)
	case c.Verb == card.VerbGrants, c.Verb == card.VerbRevokeListed:
		return b.clickInGrants(ctx, user, c)
	case c.Verb == card.VerbBudgets:
		return b.clickInBudgets(ctx, user, c)
	case c.Verb == card.VerbKeys, c.Verb == card.VerbRevokeKey:
		return b.clickInKeys(ctx, user, c)
	}
	v, err := b.visit(ctx, user, c)
	if err != nil {
		return Reply{}, err
	}
	switch c.Verb {
	case card.VerbChoose:
		return v.choose(ctx)
	case card.VerbComment:
		return v.offerComment(ctx)
	case card.VerbView:
		return v.turnPage(ctx)
	case card.VerbOfferGrant, card.VerbOfferWide:
		return v.offerGrant(ctx)
	case card.VerbGrant, card.VerbGrantWide:
		return v.grant(ctx)
	case card.VerbRevoke:
		return v.revoke(ctx)
	case card.VerbListAll, card.VerbApproveAll:
		return v.approveAll(ctx)
	case card.VerbEdit, card.VerbPreface:
		return v.withForm(ctx, nil, filling.begin)
	case card.VerbBegin, card.VerbStep:
		return v.withForm(ctx, nil, filling.openStep)
	case card.VerbDifference:
		return v.withForm(ctx, nil, filling.difference)
	case card.VerbTranscript:
		return v.showTranscript(ctx)
	case card.VerbApproveEdit:
		return v.withForm(ctx, nil, filling.approveEdit)
	default:
		return Reply{}, errUnknownControl()
	}
}

func (b *Bot) readNotification(ctx context.Context, user identity.ChatUser, c card.Control) (Reply, error) {
	actor, err := b.engine.Identify(ctx, user, "")
	if err != nil {
		return Reply{}, err
	}
	n, err := b.engine.Notification(ctx, actor, c.ID)
	if err != nil {
		return Reply{}, err
	}
	return Reply{Card: card.NotificationPage(n, c.Index)}, nil
}

// chosen is the zero Choice for a clarification.
func (v visit) chosen() (review.Choice, error) {
	switch choices := v.review.Choices; {
	case v.control.Index < len(choices):
		return choices[v.control.Index], nil
	case v.review.Kind == review.KindClarification:
		return review.Choice{}, nil
	}
	return review.Choice{}, errUnknownControl()
}

// choose first tries the answer with no comment, and opens a form if the engine asks for one. So only those who may answer get a form.
func (v visit) choose(ctx context.Context) (Reply, error) {
	if v.review.Form != nil {
		return v.withForm(ctx, nil, filling.begin)
	}
	choice, err := v.chosen()
	if err != nil {
		return Reply{}, err
	}
	reply, err := v.answer(ctx, choice, review.Ballot{})
	if refuse.CodeOf(err) == refuse.CodeCommentRequired {
		return Reply{Form: v.review.CommentForm(v.control, v.control.Index)}, nil
	}
	return reply, err
}

// offerComment opens the form in which any choice can be made with a comment.
func (v visit) offerComment(ctx context.Context) (Reply, error) {
	if !v.review.Open() {
		return standingAnswer(v.review.Review), nil
	}
	standing, err := v.engine.Standing(ctx, v.actor, v.review.Review)
	if err != nil {
		return Reply{}, err
	}
	if !standing.CanApprove && !standing.CanRefuse {
		return Reply{}, &refuse.Error{Code: refuse.CodeNotEligible, Detail: standing.Why}
	}
	if form := v.review.ChoiceForm(v.control, standing.CanApprove); form != nil {
		return Reply{Form: form}, nil
	}
	return v.show(ctx, 0, "")
}

// answer is the only way from a card to a vote, and lets nothing go ahead that was not shown whole.
func (v visit) answer(ctx context.Context, choice review.Choice, ballot review.Ballot) (Reply, error) {
	if v.review.Open() && choice.GoesAhead() && v.unread() {
		return v.readFirst(ctx)
	}
	ballot.Choice, ballot.Version = choice.Label, v.control.Version
	r, err := v.engine.Answer(ctx, v.actor, v.review.ID, ballot)
	switch {
	case err == nil:
		return v.confirmation(r, ballot), nil
	case r != nil && !r.Open():
		return standingAnswer(r), nil
	case r != nil && refuse.CodeOf(err) == refuse.CodeStale:
		if v, err = v.visit(ctx, v.user, v.control); err != nil {
			return Reply{}, err
		}
		return v.show(ctx, 0, "This changed after you saw it, so nothing was decided. Read it again.")
	}
	return Reply{}, err
}

// unread reports whether the click comes from a view that left out some of what is decided.
// A clarification approves nothing, so only its attachments count.
func (v visit) unread() bool {
	return v.review.Unread(v.control) && (v.review.Kind != review.KindClarification || len(v.review.Attachments) > 0)
}

func (v visit) readFirst(ctx context.Context) (Reply, error) {
	return v.show(ctx, 0, "Nothing is decided yet. The choices follow the whole text.")
}

// turnPage starts again if the review has changed, so that nobody reads half of one version and decides on another.
func (v visit) turnPage(ctx context.Context) (Reply, error) {
	if v.control.Index > 0 && v.control.Version != v.review.Version {
		return v.show(ctx, 0, "This changed while you were reading it. Here it is from the start.")
	}
	return v.show(ctx, v.control.Index, "")
}

// show is a page of the full view. It says why, if the reader can't approve.
func (v visit) show(ctx context.Context, page int, notice string) (Reply, error) {
	standing, err := v.engine.Standing(ctx, v.actor, v.review.Review)
	if err != nil {
		return Reply{}, err
	}
	var texts []attachment.File
	for _, position := range v.review.TextAttachments() {
		text, err := v.engine.Attachment(ctx, v.actor, v.review.ID, position)
		if err != nil {
			return Reply{}, err
		}
		texts = append(texts, text)
	}
	return Reply{Card: v.review.WithTexts(texts).FullView(page, notice, standing)}, nil
}

// Groups lists the groups or roles that add people to teams.
func (b *Bot) Groups(ctx context.Context, platform identity.Via) ([]string, error) {
	return b.engine.Rulebook().Groups(ctx, string(platform))
}

// Claim reports whether this node should handle an interaction that every node received.
func (b *Bot) Claim(ctx context.Context, platform identity.Via, interactionID string) bool {
	first, err := b.engine.ClaimInteraction(ctx, platform, interactionID)
	if err != nil {
		b.config.Log.Warn("can't tell whether another node has this click", "surface", platform, "error", err)
	}
	return first || err != nil
}
