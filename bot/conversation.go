package bot

import (
	"context"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review/identity"
)

// Conversation answers what people do in chat. Its methods touch only our own database, and
// return once any decision is stored. A refusal or a failure comes back as a Reply that says so.
type Conversation interface {
	// Click handles a press on a Button.
	Click(ctx context.Context, user identity.ChatUser, control string) Reply
	// Submit handles a filled-in Form. Its reply is never another Form.
	Submit(ctx context.Context, user identity.ChatUser, s Submission) Reply
	// Command handles the slash command, given the text after its name. Its reply is never a Form.
	Command(ctx context.Context, user identity.ChatUser, text string) Reply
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
}

// Submission is a filled-in Form.
type Submission struct {
	Control string
	// Values holds, by Field.ID, the text of each input or the Values of the options that were picked.
	Values map[string][]string
}

// Subcommand is a word that may follow the slash command.
type Subcommand struct {
	Name, Description string
	// Values, if there are any, are the words of which one may follow Name.
	Values []string
}

// CommandName is the slash command, without its slash.
const CommandName = "countersign"

// Subcommands is for a platform that has commands registered. The first is what no word at all means.
func Subcommands() []Subcommand {
	return []Subcommand{
		{Name: "queue", Description: "List what waits for you"},
		{Name: "grants", Description: "List the live grants, and revoke any"},
		{Name: "login", Description: "Get a one-time link that signs you in to the web inbox"},
		{Name: "dm", Description: "Take your own agents' cards by direct message", Values: []string{"on", "off"}},
		{Name: "help", Description: "Show what Countersign can do here"},
	}
}
