package stories

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/attachment"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func quietStories() []story {
	return []story{
		{name: "a session has one thread", tell: sessionHasOneThread},
		{name: "five sessions make five messages", tell: fiveSessionsMakeFiveMessages},
		{name: "a card in a thread is not lost", tell: cardInAThreadIsNotLost},
		{name: "a head is posted once and comes back", tell: headIsPostedOnceAndComesBack},
		{name: "old permissions still carry a session", tell: oldPermissionsStillCarryASession},
		{name: "attachments go with their card", tell: attachmentsGoWithTheirCard},
		{name: "an agent has its own channel", tell: agentHasItsOwnChannel},
		{name: "what closed in an outage is one summary", tell: whatClosedInAnOutageIsOneSummary},
		{name: "a burst is one message", tell: burstIsOneMessage},
		{name: "missed escalations make one warning", tell: missedEscalationsMakeOneWarning},
	}
}

func (w *world) askIn(sessionID, question string) *review.Review {
	w.Helper()
	return w.ask(review.Request{Question: question, Session: review.SessionInfo{ID: sessionID, Device: "laptop", Intent: "Fix the build @everyone"}})
}

// whileStopped lets work pile up as it does when the bot is down, or slower than its agents.
func (w *world) whileStopped(work func()) {
	w.stop()
	work()
	w.restart()
}

// topLevel is what shows in the default channel itself.
func (w *world) topLevel() []message {
	w.Helper()
	return slices.DeleteFunc(w.channel(), func(m message) bool { return m.thread != "" && !m.inChannel })
}

func (w *world) onlyHead() message {
	w.Helper()
	heads := slices.DeleteFunc(w.channel(), func(m message) bool { return len(withoutHeads([]message{m})) > 0 })
	if len(heads) != 1 {
		w.Fatalf("want one head, got %d: %q", len(heads), textOf(heads))
	}
	return heads[0]
}

func (w *world) inThreadOf(head, m message) {
	w.Helper()
	if m.thread != head.id || m.inChannel {
		w.Errorf("want it in the thread of %s alone, got thread %q, in the channel %t:\n%s", head.id, m.thread, m.inChannel, m.text)
	}
}

func (w *world) count(what string, messages []message, want int) {
	w.Helper()
	if len(messages) != want {
		w.Fatalf("%s: got %d, want %d:\n%s", what, len(messages), want, textOf(messages))
	}
}

func (w *world) answerAsAda(r *review.Review, choice string) {
	w.Helper()
	w.kit.Vote(w.ada.Actor, r.ID, review.Ballot{Choice: choice})
}

func sessionHasOneThread(w *world) {
	first, second := w.askIn("s1", "Ship it?"), w.askIn("s1", "Tag it?")
	for _, notice := range []review.Notice{{Title: "Tests pass", Session: "s1"}, {Title: "All done", Session: "s1", Digest: true}} {
		testkit.Must(w.kit.Notify(w.Context(), w.hermes.Actor, notice))(w)
	}
	head := w.onlyHead()
	w.says(head.text, "hermes", "Ada", "Fix the build", "laptop", "2 asks wait")
	w.pinged(head)
	for _, text := range []string{"Ship it?", "Tag it?", "Tests pass", "All done"} {
		w.inThreadOf(head, w.cardWith(text))
		w.pinged(w.cardWith(text), w.ada.id)
	}
	w.count("messages in the channel", w.topLevel(), 1)
	w.says(w.private(w.press(w.ada.id, head, "List what waits")).text, "Ship it?", "Tag it?")
	w.form(w.press(w.ada.id, head, "Message the agent"))

	w.press(w.ada.id, w.private(w.press(w.ada.id, head, "Open")), "yes")
	w.answered(first.ID, "Ada", "yes", "")
	w.says(w.onlyHead().text, "1 ask waits")
	w.press(w.ada.id, w.cardWith("Tag it?"), "no")
	w.answered(second.ID, "Ada", "no", "")
	w.says(w.onlyHead().text, "nothing waits")

	if err := w.kit.EndSession(w.Context(), w.hermes.Actor, "", "s1"); err != nil {
		w.Fatal(err)
	}
	w.says(w.onlyHead().text, "ended")
	w.same("the buttons of an ended session", w.onlyHead().labels())
}

func fiveSessionsMakeFiveMessages(w *world) {
	askAll := func(each int) {
		for i := range 5 * each {
			w.askIn(fmt.Sprint("s", i%5), fmt.Sprint("Number ", i, "?"))
		}
	}
	fiveHeadsSay := func(text string) {
		heads := w.topLevel()
		w.count("messages in the channel", heads, 5)
		for _, head := range heads {
			w.says(head.text, text)
		}
	}
	askAll(20)
	fiveHeadsSay("20 asks wait")
	w.count("cards", withoutHeads(w.channel()), 100)

	// These are too many for cards, so each thread gets one message for them.
	w.whileStopped(func() { askAll(21) })
	fiveHeadsSay("41 asks wait")
	w.count("cards and bursts", withoutHeads(w.channel()), 105)
	w.pinged(w.cardWith("21 asks came at once"), w.ada.id)
}

func cardInAThreadIsNotLost(w *world) {
	r := w.askIn("s1", "Ship it?")
	w.channel()
	w.kit.Clock.Advance(5 * time.Hour)
	later := w.askIn("s1", "Hours later?")
	w.says(textOf(withoutHeads(w.topLevel())), "Hours later?")
	w.answerAsAda(later, "yes")

	w.pass(20 * time.Hour)
	w.count("the head, the late card and the warning", w.topLevel(), 3)
	warning := w.cardWith("24 hours")
	w.pinged(warning, w.ada.id)
	w.press(w.ada.id, w.private(w.press(w.ada.id, warning, "Open")), "yes")
	w.answered(r.ID, "Ada", "yes", "")
}

func headIsPostedOnceAndComesBack(w *world) {
	w.fail(lostReply)
	w.askIn("s1", "Ship it?")
	w.until("the head is stored", func() bool { return len(w.messages(review.Route{})) > 0 })
	w.restart()
	w.inThreadOf(w.onlyHead(), w.card())

	w.deleteMessage(w.onlyHead())
	w.askIn("s1", "Tag it?")
	head := w.onlyHead()
	w.says(head.text, "2 asks wait", "Ship it?", "Tag it?")
	w.askIn("s1", "Announce it?")
	w.inThreadOf(head, w.cardWith("Announce it?"))
}

func withPlan(question string) review.Request {
	return review.Request{
		Question: question, Session: session(),
		Attachments: []attachment.File{{Name: "plan.txt", MediaType: attachment.Text, Data: []byte("destroy the database")}},
	}
}

func oldPermissionsStillCarryASession(w *world) {
	w.withOldPermissions()
	r := w.askIn("s1", "Ship it?")
	w.pinged(w.card(), w.ada.id)
	w.says(w.onlyHead().text, "1 ask waits")
	w.pass(25 * time.Hour)
	w.says(textOf(w.topLevel()), "24 hours")
	w.press(w.ada.id, w.private(w.press(w.ada.id, w.onlyHead(), "Open")), "yes")
	w.answered(r.ID, "Ada", "yes", "")

	r = w.ask(withPlan("Apply the plan?"))
	w.says(textOf(w.channel()), "plan.txt")
	w.answerAsAda(r, "no")
	w.says(w.onlyHead().text, "nothing waits")
	w.count("cards of the plan", slices.DeleteFunc(w.channel(), func(m message) bool { return !strings.Contains(m.text, "Apply the plan?") }), 1)
}

func attachmentsGoWithTheirCard(w *world) {
	w.ask(withPlan("Apply the plan?"))
	var files []string
	for _, m := range w.channel() {
		for _, f := range m.files {
			files = append(files, string(f.data))
			w.inThreadOf(w.onlyHead(), m)
		}
	}
	w.same("the files", files, "destroy the database")
}

func agentHasItsOwnChannel(w *world) {
	ben := w.register(identity.Person{Name: "Ben", Teams: []string{"sre", "legal"}})
	own, sre := review.Route{Channel: w.addChannel("hermes")}, review.Route{Channel: w.addChannel("sre")}
	w.kit.UsePolicy(fmt.Sprintf("default: ask\nagents:\n  hermes: {%[1]s: %[2]q}\nteams:\n  sre: {%[1]s: %[3]q}\n", w.platform().ChannelKey(), own.Channel, sre.Channel))

	held := w.try(shell("terraform apply"), review.Pending)
	w.says(w.private(w.press(ben.id, w.only(w.settled(own)), "Approve")).text, "for Ada to decide")
	w.undecided(held.ReviewID)

	w.ask(review.Request{Question: "For a team with a channel?", Team: "sre"})
	w.ask(review.Request{Question: "For a team with none?", Team: "legal"})
	testkit.Must(w.kit.Notify(w.Context(), w.hermes.Actor, review.Notice{Title: "Disk at 90%"}))(w)
	w.says(w.only(w.settled(sre)).text, "For a team with a channel?")
	w.says(textOf(w.settled(own)), "For a team with none?", "Disk at 90%")
	w.count("messages in the default channel", w.channel(), 0)

	w.command(w.ada.id, "dm on")
	w.ask(review.Request{Question: "In private?"})
	w.says(w.only(w.settled(review.Route{User: w.ada.id})).text, "In private?")
}

func whatClosedInAnOutageIsOneSummary(w *world) {
	w.fail(outage)
	var asked []*review.Review
	for i := range 12 {
		asked = append(asked, w.ask(review.Request{Question: fmt.Sprint("Number ", i, "?")}))
	}
	w.untilFailing(12)
	w.whileStopped(func() {
		for i, r := range asked {
			w.answerAsAda(r, []string{"yes", "yes", "no"}[i%3])
		}
		w.ask(review.Request{Question: "Live?"})
		w.heal()
	})
	messages := w.channel()
	w.count("messages", messages, 2)
	w.says(messages[0].text, "Live?")
	w.says(messages[1].text, "12 asks closed", "8 approved and 4 denied")
	w.same("the way to the record", messages[1].links, w.kit.URLs().Decided())
	w.pinged(messages[1])
}

func burstIsOneMessage(w *world) {
	w.register(identity.Person{Name: "Ben"})
	var asked []*review.Review
	w.whileStopped(func() {
		for i := range 101 {
			asked = append(asked, w.ask(review.Request{Question: fmt.Sprint("Number ", i, "?")}))
		}
	})
	burst := w.card()
	w.says(burst.text, "101 asks came at once")
	w.pinged(burst, w.ada.id)
	w.says(w.private(w.press(w.ada.id, burst, "List what waits")).text, "Number 100?")
	w.press(w.ada.id, w.private(w.press(w.ada.id, burst, "Open")), "yes")
	w.answered(asked[0].ID, "Ada", "yes", "")
	w.says(w.card().text, "100 wait")
}

func missedEscalationsMakeOneWarning(w *world) {
	ben := w.register(identity.Person{Name: "Ben"})
	w.ask(shipIt())
	w.channel()
	w.pass(100 * time.Hour)
	w.count("the card and one warning for two thresholds", w.channel(), 2)
	w.says(w.cardWith("Still waiting").text, "72 hours")

	for i := range 6 {
		w.ask(review.Request{Question: fmt.Sprint("Number ", i, "?")})
	}
	w.channel()
	w.pass(100 * time.Hour)
	w.count("six more cards, and one warning for them all", w.channel(), 9)
	w.pinged(w.cardWith("Still waiting for an answer: 6 asks"), w.ada.id, ben.id)
}
