package bot

import (
	"context"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
)

func awaySubcommand() Subcommand {
	return Subcommand{
		Name: "away", Description: "Stop your pings until a date, and name a stand-in", Values: []string{"off"}, run: (*Bot).away,
		Arguments: []Argument{
			{Name: "stand-in", Description: "Who answers for your agents while you are away", Kind: ArgumentPerson},
			{Name: "until", Description: "Your last day away, as YYYY-MM-DD in UTC", Kind: ArgumentText},
		},
	}
}

// away starts or ends an absence. With no arguments, it says how things stand.
func (b *Bot) away(ctx context.Context, in invocation) (_ Reply, err error) {
	words := slices.DeleteFunc(strings.Fields(in.text["until"]), func(word string) bool { return strings.EqualFold(word, "until") })
	away, until, standIn := in.actor.Person.Away, strings.Join(words, " "), ""
	if in.person != nil {
		standIn = in.person.Name
	}
	switch {
	case in.value == "off":
		away, err = identity.Absence{}, b.engine.Identity().ComeBack(ctx, in.actor)
	case len(words) > 1:
		err = refuse.Invalid("Nothing was done, since %q is not a registered person and a date. Mention your stand-in with @, and give your last day away as YYYY-MM-DD.", clip.Line(until, 70))
	case until != "" || standIn != "":
		away, err = b.engine.Identity().GoAway(ctx, in.actor, until, standIn)
	}
	return Reply{Card: card.Absence(away, b.engine.Now(), "/"+CommandName+" away")}, err
}
