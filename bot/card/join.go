package card

import (
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/joining"
)

// OfferToJoin is the reply to a full member who is not registered.
func OfferToJoin(account string) *Card {
	offer := say(Warning, "You are not registered with Countersign, so nothing was done.",
		paragraph(words("Ask to join, and an admin can let you in with one click.")),
		smallPrint(words("If you are registered under another account, don't ask. An admin can add your ID to it under Settings → People: "), literal(account, maxName)),
	)
	offer.Buttons = []Button{primary(Control{Verb: VerbJoin, ID: "me", Version: 1}.button("Ask to join"))}
	return offer
}

// AskedToJoin tells a newcomer that their request waits.
func AskedToJoin(r *review.Review) *Card {
	return say(Waiting, "Your request to join waits for an admin.", paragraph(words("You asked "), when(r.CreatedAt), words(". The answer will come by direct message.")))
}

// Registered tells someone that they need not ask.
func Registered(person string) *Card {
	return say(Good, "You are registered with Countersign.", paragraph(words("Your name here is "), name(person), words(".")))
}

// JoinResult tells a newcomer how their request ended.
func JoinResult(r *review.Review) Card {
	var result *Card
	switch r.Outcome() {
	case review.Approved:
		result = say(Good, "You have joined Countersign.", paragraph(name(r.Answer.By), words(" let you in as "), name(r.Starter.Name), words(". If you had clicked a card, click it again.")))
	case review.Denied:
		result = say(Bad, "Your request to join Countersign was declined.", paragraph(words("You can ask again after "), when(r.ClosedAt.Add(joining.AskAgainAfter)), words(".")))
	default:
		return *say(Neutral, "Your request to join Countersign has ended without an answer.", paragraph(remark(r.Reason)))
	}
	if r.Answer.Comment != "" {
		result.Blocks = append(result.Blocks, paragraph(words("Their comment: "), remark(r.Answer.Comment)))
	}
	return *result
}
