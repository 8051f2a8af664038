package card

import (
	"time"

	"github.com/countersign-bot/countersign/review/identity"
)

// Absence says whether its reader is away, and how the command changes that.
func Absence(away identity.Absence, now time.Time, command string) *Card {
	if !away.Covers(now) {
		example := command + " @colleague " + now.AddDate(0, 0, 7).Format(time.DateOnly)
		return say(Neutral, "You are here, and get your pings.",
			smallPrint(words("To stop them, give your last day away, which ends at midnight UTC. A stand-in is optional: "), literal(example, maxURL)))
	}
	standIn := paragraph(words("Nobody stands in, so what your agents ask of you waits for you."))
	if away.StandIn.ID != "" {
		standIn = paragraph(name(away.StandIn.Name), words(" stands in for what your own agents ask of you."))
	}
	return say(Neutral, "You are away.", paragraph(words("You get no pings until "), when(away.Until), words(". You can still answer.")), standIn,
		smallPrint(words("To come back sooner: "), literal(command+" off", maxName)))
}
