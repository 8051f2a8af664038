package bot

import (
	"context"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/sheet"
)

// Conversation answers what people do in chat. Its methods touch only our own database, and
// return once any decision is stored. A refusal or a failure comes back as a Reply that says so.
type Conversation interface {
	// Click handles a press on a Button.
	Click(ctx context.Context, user identity.ChatUser, control string) Reply
	// Submit handles a filled-in Form. Its reply is never another Form.
	Submit(ctx context.Context, user identity.ChatUser, s Submission) Reply
	// Command handles the slash command, given the text after its name, in which Mention stands for a user.
	// A platform that has a field for each Argument passes those as options. The reply is never a Form.
	Command(ctx context.Context, user identity.ChatUser, text string, options ...Option) Reply
	// Home is the user's queue and recent answers, for a platform that has a page of the app's own.
	// It may weigh twice as much as other private cards.
	Home(ctx context.Context, user identity.ChatUser) card.Card
	// Claim is for a platform that hands each interaction to every node. It is true on the one node that
	// should handle it, and wherever the database fails, so that the user hears of that.
	Claim(ctx context.Context, platform identity.Via, interactionID string) bool
	// Groups lists the groups or roles that add people to teams, for a platform that has to look
	// up who is in them.
	Groups(ctx context.Context, platform identity.Via) ([]string, error)
}

// Reply holds either a Form to open or a Card that only this user sees. After a click inside a
// private card, that Card takes its place, which is how pages turn. It never replaces a public one.
type Reply struct {
	Form *card.Form
	Card *card.Card
	// Done marks a Card that only confirms what the public card is about to show. Leave it out
	// where showing it would cost the user a step, such as closing a dialog.
	Done bool
	// Problems says, by Field.ID, what is wrong with a submitted form. Where the platform can keep the form open, show them
	// at their fields. Otherwise show the Card, which says the same, and either opens the form again or hands back its text.
	Problems map[string]string

	// kept says that what was typed is stored, as an answer or to go on with. Otherwise it is handed back, as transcript if that is set.
	kept       bool
	transcript string
	// receipt is set once the person is done with the review, so that a walk through the queue goes on.
	receipt sheet.Receipt
}

// Submission is a filled-in Form.
type Submission struct {
	Control string
	// Values holds, by Field.ID, the text of each input or the Values of the options that were picked.
	Values map[string][]string
}
