package stories

import (
	"fmt"

	"github.com/countersign-bot/countersign/review"
)

func newcomerAsksToJoin(w *world) {
	sam := w.addUser("Sam", true)
	r := w.ask(shipIt())
	offer := w.private(w.press(sam, w.card(), "yes"))
	w.says(w.private(w.press(sam, offer, "Ask to join")).text, "waits for an admin")
	w.says(w.private(w.command(sam, "join")).text, "waits for an admin")
	w.count("cards", w.channel(), 2)

	request := w.cardWith("asks to join")
	w.says(request.text, sam)
	w.pinged(request, w.ada.id)
	w.press(sam, request, "Approve")
	w.press(w.ada.id, request, "Approve")
	w.says(w.only(w.settled(review.Route{User: sam})).text, "You have joined")
	w.press(sam, w.cardWith("Ship"), "yes")
	if w.get(r.ID).Outcome() != review.Approved {
		w.Error("the newcomer's answer did not count")
	}
}

func declinedNewcomerIsTold(w *world) {
	sam, guest := w.addUser("Sam", true), w.addUser("Gus", false)
	w.says(w.private(w.command(guest, "join")).text, "Only full members")
	w.command(sam, "join")
	w.press(w.ada.id, w.card(), "Deny")
	w.says(w.only(w.settled(review.Route{User: sam})).text, "declined")
	w.says(w.private(w.command(sam, "join")).text, "declined")
}

func groupJoinsByItself(w *world) {
	staff := w.addGroup("staff")
	w.kit.UsePolicy(fmt.Sprintf("join: {%s: %q}", w.platform().GroupKey(), staff))
	r := w.ask(shipIt())
	for _, outsider := range []string{w.addUser("Gus", false, staff), w.addUser("Oli", true)} {
		w.says(w.private(w.press(outsider, w.card(), "yes")).text, "not registered")
	}
	w.undecided(r.ID)
	w.press(w.addUser("sam", true, staff), w.card(), "yes")
	w.answered(r.ID, "sam", "yes", "")
}
