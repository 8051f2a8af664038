package card

import (
	"github.com/countersign-bot/countersign/review"
)

// MessageForm asks what to write to an agent's session.
func MessageForm(c Control, agent, session string) *Form {
	field := Field{ID: FieldComment, Input: TextInput, Label: "Your message", Required: true, MaxLength: review.MaxComment}
	return &Form{
		Control: c.String(), Title: "Message the agent", Submit: "Send", Fields: []Field{field},
		Blocks: []Block{
			paragraph(words("To "), bold(name(agent)), words(", in the session "), literal(session, maxName)),
			smallPrint(words("It arrives with the agent's next call, under your name. It approves nothing.")),
		},
	}
}

// MessageSent confirms that a message waits for its agent, and recalls how it starts.
func MessageSent(agent string, m review.Message) *Card {
	return say(Good, "Your message is on its way.",
		Block{Kind: Quote, Text: summary(m.Text)},
		paragraph(bold(name(agent)), words(" gets it with its next call. It approves nothing: what waits for an answer still waits.")))
}
