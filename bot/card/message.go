package card

import (
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/refuse"
)

// MessageForm asks what to write to an agent's session. It holds what was typed before, if anything was.
func MessageForm(c Control, agent, session string, typed Typed) *Form {
	field := Field{ID: FieldComment, Input: TextInput, Label: "Your message", Required: true, MaxLength: review.MaxComment}
	return &Form{
		Control: c.String(), Title: "Message the agent", Submit: "Send", Fields: []Field{field.holding(typed[FieldComment])},
		Blocks: []Block{
			paragraph(words("To "), bold(name(agent)), words(", in the session "), literal(session, maxName)),
			smallPrint(words("It arrives with the agent's next call, under your name. It approves nothing.")),
		},
	}
}

// MessageRefused says why a message has to wait. c has the ticket of what was typed.
func MessageRefused(c Control, refusal *refuse.Error) *Card {
	refused := Refusal(refusal)
	refused.Blocks = append(refused.Blocks, smallPrint(words("What you typed is kept.")))
	refused.Buttons = []Button{primary(c.button("Open it again"))}
	return refused
}

// MessageSent confirms that a message waits for its agent, and recalls how it starts.
func MessageSent(agent string, m review.Message) *Card {
	return say(Good, "Your message is on its way.",
		Block{Kind: Quote, Text: summary(m.Text)},
		paragraph(bold(name(agent)), words(" gets it with its next call. It approves nothing: what waits for an answer still waits.")))
}
