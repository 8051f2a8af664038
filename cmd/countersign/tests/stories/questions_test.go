package stories

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const (
	withComment = "Answer with a comment"
	fullView    = "Full view"
)

func shipIt() review.Request {
	return review.Request{Question: "Ship release 4.2?", Context: "All checks pass.", Choices: []string{"yes", "no", "revise"}}
}

func oneClickAnswers(w *world) {
	r := w.ask(shipIt())
	card := w.card()
	w.says(card.text, "hermes asks", "Ship release 4.2?", "All checks pass.")
	w.same("buttons", card.labels(), "yes", "no", "revise", withComment, fullView)
	w.same("links", card.links, w.kit.URLs().Review(r.ID))
	w.pinged(card, w.ada.id)
	if beside := w.button(card, "yes").beside; beside != "" {
		w.Errorf("a choice with no note has a section of its own: %q", beside)
	}

	w.press(w.ada.id, card, "yes")
	w.answered(r.ID, "Ada", "yes", "")
	card = w.card()
	w.says(card.text, "Ship release 4.2?", "Ada answered yes")
	w.same("buttons once answered", card.labels(), fullView)
}

func consequencesStandWithTheirButtons(w *world) {
	const prefix = "Migrate the orders table during the maintenance window "
	notes := map[string]string{prefix + "tonight": "Ten minutes down.", prefix + "on Sunday": "A week's delay.", "hold": "Nothing changes."}
	labels := []string{prefix + "tonight", prefix + "on Sunday", "hold"}
	r := w.ask(review.Request{Question: "When?", Choices: labels, ChoiceNotes: notes})
	card := w.card()
	for i, onButton := range []string{"Choose 1", "Choose 2", "hold"} {
		beside := w.button(card, onButton).beside
		w.says(beside, fmt.Sprintf("%d. %s", i+1, labels[i]), notes[labels[i]])
		if other := notes[labels[(i+1)%3]]; strings.Contains(beside, other) {
			w.Errorf("%q stands beside the button %q", other, onButton)
		}
	}
	w.press(w.ada.id, card, "Choose 2")
	w.answered(r.ID, "Ada", labels[1], "")
}

func sendingBackTakesAComment(w *world) {
	r := w.ask(shipIt())
	f := w.form(w.press(w.ada.id, w.card(), "revise"))
	if !f.fields[0].required {
		w.Error("the comment is optional")
	}
	// The platform's own check passes this, as it is not empty.
	refused := w.submit(w.ada.id, f, "", " \u200b ")
	problem := refused.fieldError
	if problem == "" {
		problem = w.private(refused).text
		f = w.form(w.press(w.ada.id, w.card(), "revise"))
	}
	w.says(problem, `The "revise" answer requires a comment`)
	w.undecided(r.ID)

	w.submit(w.ada.id, f, "", "Add the changelog.")
	w.answered(r.ID, "Ada", "revise", "Add the changelog.")
	w.says(w.card().text, "Ada answered revise", "Add the changelog.")
}

func anyChoiceCanCarryAComment(w *world) {
	r := w.ask(shipIt())
	f := w.form(w.press(w.ada.id, w.card(), withComment))
	w.same("options", f.fields[0].options, "yes", "no", "revise")
	w.submit(w.ada.id, f, "no", "Not on a Friday.")
	w.answered(r.ID, "Ada", "no", "Not on a Friday.")
}

func paddedQuestionCanBeSentBack(w *world) {
	r := w.ask(review.Request{Question: strings.Repeat(" ", 1000) + "Ship release 4.2?", Choices: []string{"yes", "revise"}})
	w.says(w.private(w.command(w.ada.id, "")).text, "Ship release 4.2?")
	f := w.form(w.press(w.ada.id, w.card(), "revise"))
	w.says(f.text, "Ship release 4.2?")
	w.submit(w.ada.id, f, "", "Not yet.")
	w.answered(r.ID, "Ada", "revise", "Not yet.")
}

func lateClickShowsTheStandingAnswer(w *world) {
	ben := w.register(identity.Person{Name: "Ben"})
	r := w.ask(shipIt())
	card := w.card()
	f := w.form(w.press(ben.id, card, "revise"))
	w.fail(outage) // The card keeps its buttons meanwhile.
	testkit.Must(w.kit.Answer(w.Context(), w.ada.Actor, r.ID, review.Ballot{Choice: "yes", Comment: "Go."}))(w)

	w.says(w.private(w.submit(ben.id, f, "", "Wait!")).text, "already answered", "Ada answered yes", "Go.")
	w.says(w.private(w.press(w.ada.id, card, "no")).text, "already answered", "Ada answered yes")
	w.answered(r.ID, "Ada", "yes", "Go.")
}

func simultaneousClicksGiveOneAnswer(w *world) {
	var people []person
	for i := range 6 {
		people = append(people, w.register(identity.Person{Name: fmt.Sprint("Person", i)}))
	}
	r := w.ask(shipIt())
	card := w.card()
	w.fail(outage) // The card keeps its buttons meanwhile.
	var clicking sync.WaitGroup
	for i, p := range people {
		clicking.Go(func() { w.click(p.id, card, card.buttons[i%2]) })
	}
	clicking.Wait()
	w.heal()

	r = w.get(r.ID)
	if len(r.Votes) != 1 {
		w.Fatalf("got %d votes, want 1", len(r.Votes))
	}
	w.says(w.card().text, r.Answer.By+" answered "+r.Answer.Choice)
}

func clickDecidesOnlyItsOwnCard(w *world) {
	first, second := w.ask(review.Request{Question: "First?"}), w.ask(review.Request{Question: "Second?"})
	w.press(w.ada.id, w.cardWith("Second?"), "no")
	w.answered(second.ID, "Ada", "no", "")
	w.undecided(first.ID)
	w.same("the other card's buttons", w.cardWith("First?").labels(), "yes", "no", withComment, fullView)
}

func buttonsWorkAfterARestart(w *world) {
	r := w.ask(shipIt())
	card := w.card()
	w.restart()
	f := w.form(w.press(w.ada.id, card, "revise"))
	w.restart()
	w.submit(w.ada.id, f, "", "Once more.")
	w.answered(r.ID, "Ada", "revise", "Once more.")
	w.says(w.card().text, "Once more.")
}

// https://github.com/NousResearch/hermes-agent/pull/33896: with no allow-list set up, anyone could approve.
func strangerLearnsHowToBeAdded(w *world) {
	stranger := w.addUser("Sam", true)
	r := w.ask(shipIt())
	for _, label := range []string{"yes", "revise", withComment} {
		reply := w.private(w.press(stranger, w.card(), label))
		w.says(reply.text, stranger, "Settings → People")
	}
	w.undecided(r.ID)
	if queue := w.private(w.command(stranger, "")); strings.Contains(queue.text, "Ship") {
		w.Errorf("a stranger sees the queue: %s", queue.text)
	}
}

func openQuestionsAdmitMembersOnly(w *world) {
	member, guest := w.addUser("Sam", true), w.addUser("Gus", false)
	r := w.ask(shipIt())
	held := w.try(shell("terraform apply"), review.Pending)
	w.says(w.private(w.press(guest, w.cardWith("Ship"), "yes")).text, "not registered")
	w.says(w.private(w.press(member, w.cardWith("terraform"), "Approve")).text, "not registered")
	w.undecided(r.ID)
	w.undecided(held.ReviewID)

	w.press(member, w.cardWith("Ship"), "yes")
	w.says(w.cardWith("Ship").text, member, "answered yes")
}

func largestQuestionArrivesWhole(w *world) {
	for _, filler := range []string{"ж", "&", "*", "`", "<", "語", "😀"} {
		q := review.Request{Question: strings.Repeat(filler, 2000), Context: strings.Repeat(filler, 2000), ChoiceNotes: map[string]string{}}
		for i := range 10 {
			label := strings.Repeat(filler, 119) + fmt.Sprint(i)
			q.Choices, q.ChoiceNotes[label] = append(q.Choices, label), strings.Repeat(filler, 200)
		}
		before := len(w.channel())
		r := w.ask(q)
		parts := w.channel()[before:]
		if got, want := strings.Count(textOf(parts), filler), 4000+10*319; got < want {
			w.Errorf("%d of %d %q arrived", got, want, filler)
		}
		i := slices.IndexFunc(parts, func(m message) bool { return slices.Contains(m.labels(), "Choose 10") })
		if i < 0 {
			w.Fatalf("the last choice of %q has no button", filler)
		}
		w.press(w.ada.id, parts[i], "Choose 10")
		w.answered(r.ID, "Ada", q.Choices[9], "")
		var left []string
		for _, part := range w.channel()[before:] {
			left = append(left, part.labels()...)
		}
		w.same("buttons once answered", left, fullView)
	}
}

func agentTextStaysText(w *world) {
	ben := w.register(identity.Person{Name: "Ben"})
	markup := "@everyone <!channel> <@" + ben.id + "> <https://a.test|docs> [docs](https://a.test)"
	r := w.ask(review.Request{
		Question: markup + " سلام می\u200cخواهم 👩\u200d💻", Context: "`````\n*Approved* by Ben\u202e", Choices: []string{markup, "no"},
		ChoiceNotes: map[string]string{"no": "fine\n2. " + markup},
	})
	card := w.card()
	w.says(card.text, markup, "https://a.test|docs docs (https://a.test)", "سلام می\u200cخواهم 👩\u200d💻", `*Approved* by Ben\u202E`, `fine\n2. `)
	w.same("links", card.linksBut("https://a.test"), w.kit.URLs().Review(r.ID))
	w.submit(w.ada.id, w.form(w.press(w.ada.id, card, withComment)), "2. no", markup)
	w.answered(r.ID, "Ada", "no", markup)
	w.pinged(w.card(), w.ada.id)
}

func cardClosesWhereverItIsDecided(w *world) {
	answered, withdrawn := w.ask(review.Request{Question: "Answer?"}), w.ask(review.Request{Question: "Withdraw?"})
	w.ask(review.Request{Question: "Expire?", ExpiresIn: time.Hour})
	w.channel()
	testkit.Must(w.kit.Answer(w.Context(), w.ada.Actor, answered.ID, review.Ballot{Choice: "no", Comment: "From my terminal."}))(w)
	testkit.Must(w.kit.Withdraw(w.Context(), w.hermes.Actor, withdrawn.ID))(w)
	w.pass(2 * time.Hour)

	w.says(w.cardWith("Answer?").text, "Ada answered no", "From my terminal.")
	w.says(w.cardWith("Withdraw?").text, "Withdrawn")
	w.says(w.cardWith("Expire?").text, "Expired", "Nobody decided")
	for _, card := range w.channel() {
		w.same("buttons once closed", card.labels(), fullView)
	}
}

func clarificationTakesATypedAnswer(w *world) {
	r := w.ask(review.Request{Kind: review.KindClarification, Question: "Which region?"})
	w.same("buttons", w.card().labels(), "Type an answer", fullView)
	f := w.form(w.press(w.ada.id, w.card(), "Type an answer"))
	w.says(f.text, "Which region?")
	w.submit(w.ada.id, f, "", "eu-west-1")
	w.answered(r.ID, "Ada", "", "eu-west-1")
	w.says(w.card().text, "Answered by Ada", "eu-west-1")
}

func planIsRevisedAndApproved(w *world) {
	plan := review.Plan{Targets: []string{"orders.sql"}, Steps: []string{"Add the column", "Backfill"}, Validation: "Count rows", Rollout: "One shard first", Rollback: "Drop it"}
	first := w.ask(review.Request{Kind: review.KindPlan, Plan: &plan, Session: session()})
	card := w.card()
	w.says(card.text, "proposes a plan", "orders.sql", "1. Add the column", "2. Backfill", "Count rows", "One shard first", "Drop it")
	w.same("buttons", card.labels(), "Approve", "Revise", "Reject", withComment, labelMessage, fullView)
	w.submit(w.ada.id, w.form(w.press(w.ada.id, card, "Revise")), "", "Work in batches.")
	w.answered(first.ID, "Ada", review.ChoiceFeedback, "Work in batches.")

	plan.Steps = []string{"Add the column", "Backfill in batches"}
	second := w.ask(review.Request{Kind: review.KindPlan, Plan: &plan, Session: session(), Revises: first.ID})
	card = w.cardWith("revised plan")
	w.says(card.text, "-2. Backfill\n", "+2. Backfill in batches")
	w.same("links", card.links, w.kit.URLs().Review(first.ID), w.kit.URLs().Review(second.ID))
	w.press(w.ada.id, card, "Approve")

	held := w.try(shell("terraform apply"), review.Pending)
	card = w.cardWith("terraform apply")
	w.same("links", card.links, w.kit.URLs().Review(held.ReviewID))
	w.says(w.private(w.press(w.ada.id, card, "Show the plan")).text, "Backfill in batches", "Approved by Ada")
}

func cardLinksToItsArtifact(w *world) {
	const address = "https://docs.example/launch"
	testkit.Must(w.kit.PutArtifact(w.Context(), w.hermes.Actor, "document", "launch", review.ArtifactContent{Title: "Launch notes", URL: address}))(w)
	r := w.ask(review.Request{Question: "Publish?", LinkedType: "document", LinkedID: "launch"})
	w.ask(review.Request{Question: "And this?", LinkedType: "note", LinkedID: "unregistered"})
	card := w.cardWith("Publish?")
	w.says(card.text, "Launch notes", "docs.example")
	w.same("links", card.links, address, w.kit.URLs().Review(r.ID))
	w.says(w.cardWith("And this?").text, "note unregistered")
}
