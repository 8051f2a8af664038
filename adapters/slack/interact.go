package slack

import (
	"context"
	"encoding/json"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/slackevents"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review/identity"
)

// maxAckBytes leaves room for the envelope: Socket Mode drops an acknowledgement of 20,480 bytes unread.
const maxAckBytes = 20_000

// acknowledge answers Slack, with JSON or with nothing. Each handler calls it once, and only after any
// decision is stored.
type acknowledge func(body json.RawMessage)

// ackBody encodes an acknowledgement, or returns nil for one that can't be sent.
func ackBody(body *slack.ViewSubmissionResponse) json.RawMessage {
	encoded, err := json.Marshal(body)
	if err != nil || len(encoded) > maxAckBytes {
		return nil
	}
	return encoded
}

func (s *Surface) onInteraction(ctx context.Context, in *slack.InteractionCallback, ack acknowledge) {
	switch {
	case in.Type == slack.InteractionTypeBlockActions && len(in.ActionCallback.BlockActions) == 1:
		s.onClick(ctx, in, ack)
	case in.Type == slack.InteractionTypeViewSubmission:
		s.onSubmission(ctx, in, ack)
	default:
		ack(nil)
	}
}

func (s *Surface) onClick(ctx context.Context, in *slack.InteractionCallback, ack acknowledge) {
	user := s.identify(ctx, in.User.ID, in.User.Name)
	reply := s.conversation.Click(ctx, user, controlOf(in.ActionCallback.BlockActions[0]))
	ack(nil)
	switch in.View.Type {
	case slack.VTModal:
		s.updateModal(ctx, in.View.ID, modalOf(reply, in.View.CallbackID))
	case slack.VTHomeTab:
		if !reply.Done {
			s.openModal(ctx, in.TriggerID, modalOf(reply, overHome))
		}
	default:
		s.answerInChannel(ctx, in, reply)
	}
	if in.View.CallbackID == overHome && reply.Form == nil {
		s.publishHome(ctx, user)
	}
}

func (s *Surface) answerInChannel(ctx context.Context, in *slack.InteractionCallback, reply bot.Reply) {
	private := in.Container.IsEphemeral
	thread, known := threadOf(in)
	// A modal is seen wherever the user is.
	if reply.Form != nil || !private && (wantsModal(reply) || !known && !reply.Done) {
		if s.openModal(ctx, in.TriggerID, modalOf(reply, "")) {
			return
		}
	}
	card := reply.Card
	if card == nil {
		card, private = missedForm(), false
	}
	message := privateMessage(*card)
	if message.ReplaceOriginal = private; !private {
		message.ThreadTimestamp = thread
	}
	s.whisper(ctx, recipient{in.ResponseURL, in.Container.ChannelID, in.User.ID}, message)
}

func missedForm() *card.Card {
	const text = "Slack did not open the dialog, and nothing was recorded. Click again."
	return &card.Card{Summary: text, Title: card.Line{{Text: text}}}
}

func (s *Surface) onSubmission(ctx context.Context, in *slack.InteractionCallback, ack acknowledge) {
	user := s.identify(ctx, in.User.ID, in.User.Name)
	reply := s.conversation.Submit(ctx, user, submissionOf(in.View))
	if problems := fieldErrors(in.View, reply.Problems); len(problems) > 0 {
		if body := ackBody(slack.NewErrorsViewSubmissionResponse(problems)); body != nil {
			ack(body)
			return
		}
	}
	if reply.Done {
		ack(nil)
	} else {
		ack(replaceForm(*reply.Card, in.View.CallbackID))
	}
	if in.View.CallbackID == overHome {
		s.publishHome(ctx, user)
	}
}

// replaceForm puts a card in the form's place. Calling views.update instead would race with the
// acknowledgement, so a card that is too large for one loses its styles, which are most of its bytes.
func replaceForm(c card.Card, callbackID string) json.RawMessage {
	update := func(c card.Card) json.RawMessage {
		return ackBody(slack.NewUpdateViewSubmissionResponse(new(modalOf(bot.Reply{Card: &c}, callbackID))))
	}
	if body := update(c); body != nil {
		return body
	}
	if body := update(unstyled(c)); body != nil {
		return body
	}
	// With no body, the dialog would close as if all were done.
	return update(card.Card{Title: card.Line{{Text: "The reply is too large for this dialog. Check the card, or use the web inbox."}}})
}

// onCommand never replies in the acknowledgement: over HTTP, that would hand a sign-in link to
// whoever repeats a signed request within its 5 minutes.
func (s *Surface) onCommand(ctx context.Context, command slack.SlashCommand, ack acknowledge) {
	reply := s.conversation.Command(ctx, s.identify(ctx, command.UserID, command.UserName), commandText(command.Text))
	ack(nil)
	s.whisper(ctx, recipient{command.ResponseURL, command.ChannelID, command.UserID}, privateMessage(*reply.Card))
}

// onEvent needs no guard against Slack's retries: publishing a Home tab twice changes nothing.
func (s *Surface) onEvent(ctx context.Context, event slackevents.EventsAPIEvent, ack acknowledge) {
	ack(nil)
	if opened, ok := event.InnerEvent.Data.(*slackevents.AppHomeOpenedEvent); ok && opened.Tab == "home" {
		s.publishHome(ctx, s.identify(ctx, opened.User, ""))
	}
}

func (s *Surface) publishHome(ctx context.Context, user identity.ChatUser) {
	view := slack.HomeTabViewRequest{Type: slack.VTHomeTab, CallbackID: overHome}
	view.Blocks.BlockSet = draw(s.conversation.Home(ctx, user))
	if _, err := s.api.PublishViewContext(ctx, slack.PublishViewContextRequest{UserID: user.ID, View: view}); err != nil {
		s.log.Warn("Can't publish a Home tab", "user", user.ID, "error", failure(err, user.ID))
	}
}

func (s *Surface) openModal(ctx context.Context, triggerID string, modal slack.ModalViewRequest) bool {
	_, err := s.api.OpenViewContext(ctx, triggerID, modal)
	if err != nil {
		s.log.Warn("Can't open a modal", "error", failure(err, ""))
	}
	return err == nil
}

func (s *Surface) updateModal(ctx context.Context, viewID string, modal slack.ModalViewRequest) {
	// A modal that is not found was closed meanwhile.
	if _, err := s.api.UpdateViewContext(ctx, modal, "", "", viewID); err != nil && !refusedWith(err, "not_found") {
		s.log.Warn("Can't update a modal", "error", failure(err, ""))
	}
}
