package card

import (
	"cmp"
	"time"
)

// Usage is a command as people type it, and what it does.
type Usage struct{ Command, Description string }

// Help lists commands.
func Help(title string, usages []Usage) *Card {
	help := say(Neutral, title)
	for _, usage := range usages {
		help.AddUsage(usage)
	}
	return help
}

// AddUsage ends a card with a command.
func (c *Card) AddUsage(usage Usage) {
	c.Blocks = append(c.Blocks, paragraph(literal(usage.Command, maxName), words(" · %s", usage.Description)))
}

// SignIn hands over a one-time link to the web inbox.
func SignIn(address string, until time.Time) *Card {
	return say(Neutral, "Your sign-in link",
		paragraph(cmp.Or(link("Sign in to Countersign", address), literal(address, maxURL))),
		smallPrint(words("It works once, until "), when(until), words(". Whoever has it can sign in as you.")),
		smallPrint(words("It is not enough to approve under a "), literal("web_only", maxName), words(" rule. That takes single sign-on, or a link from the operator.")),
	)
}

// DirectMessages says where a person's cards go, and that the command followed by "on" or "off" switches it.
func DirectMessages(on bool, command string) *Card {
	title, other := "New cards of your own agents go to the channel.", "on"
	if on {
		title, other = "New cards of your own agents come by direct message.", "off"
	}
	return say(Neutral, title, smallPrint(words("Cards for a team always go to its channel. To switch: "), literal(command+" "+other, maxName)))
}
