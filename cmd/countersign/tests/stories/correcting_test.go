package stories

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/platform"
	"github.com/countersign-bot/countersign/review/unsent"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func correctingStories() []story {
	return []story{
		{name: "a refund is edited, then approved", tell: refundIsEditedThenApproved},
		{name: "a denied edit says why and keeps what was typed", tell: deniedEditKeepsWhatWasTyped},
		{name: "an edit says who has to approve it", tell: editSaysWhoHasToApproveIt},
		{name: "an edit shows its new warning", tell: editShowsItsNewWarning},
		{name: "an untouched field is no edit", tell: untouchedFieldIsNoEdit},
		{name: "a value that no input can hold is left out", tell: unfitValueIsLeftOut},
		{name: "an edit takes what an approval takes", tell: editTakesWhatAnApprovalTakes},
		{name: "an overtaken edit is handed back", tell: overtakenEditIsHandedBack},
		{name: "a long edit outlives a restart", tell: longEditOutlivesARestart},
		{name: "an unsent edit expires", tell: unsentEditExpires, setting: func(c *review.Config) { c.ActionTTL = 2 * unsent.TTL }},
		{name: "a form is checked in place", tell: formIsCheckedInPlace},
		{name: "long labels are read whole and told apart", tell: longLabelsAreReadWhole},
		{name: "a message arrives once and approves nothing", tell: messageArrivesOnce},
		{name: "a message that comes too late is handed back", tell: lateMessageIsHandedBack},
		{name: "a session's queue lists what waits", tell: sessionQueueListsWhatWaits},
	}
}

const (
	labelEdit    = "Edit"
	labelConfirm = "Approve with these changes"
	labelMessage = "Message the agent"
)

const refundTiers = `default: ask
teams: {finance: {}, leads: {}}
rules:
  - {name: huge, match: {tool: refund}, when: "action.input.cents > 100000", effect: deny, reason: "Refunds stop at 1,000."}
  - {name: large, match: {tool: refund}, when: "action.input.cents > 50000", effect: ask, approvers: {team: leads}}
  - {name: usual, match: {tool: refund}, when: "action.input.cents <= 50000", effect: ask, approvers: {team: finance, count: 2}}
`

func offered(tool, input string, editable ...string) review.ActionRequest {
	return review.ActionRequest{Action: action.Action{Kind: action.Tool, Tool: tool, Input: json.RawMessage(input)}, Session: session(), Editable: editable}
}

func refundOf129() review.ActionRequest {
	return offered("refund", `{"order":"A-1","cents":12900}`, "cents")
}

func (w *world) send(req review.ActionRequest, want review.Decision) review.Verdict {
	w.Helper()
	verdict := testkit.Must(w.kit.Submit(w.Context(), w.hermes.Actor, req))(w)
	if verdict.Decision != want {
		w.Fatalf("the agent was told %+v, want %s", verdict, want)
	}
	return verdict
}

// mayRun collects an approval, and checks the edited input that comes with it.
func (w *world) mayRun(req review.ActionRequest, input string) {
	w.Helper()
	if v := w.send(req, review.Allow); v.Action == nil || !action.SameJSON(v.Action.Input, json.RawMessage(input)) {
		w.Fatalf("the agent may run %+v, want the input %s", v.Action, input)
	}
}

func (w *world) inFinance(name string) person {
	return w.register(identity.Person{Name: name, Teams: []string{"finance"}})
}

// edit opens the edit of the only card, and submits it.
func (w *world) edit(userID string, values typed) response {
	w.Helper()
	return w.fill(userID, w.form(w.press(userID, w.card(), labelEdit)), values)
}

// fillIn enters each value in the step that asks for it. It returns the last step that it submitted, with the response.
func (w *world) fillIn(userID string, f form, values typed) (form, response) {
	w.Helper()
	for {
		step := typed{}
		for _, input := range f.fields {
			if value, given := values[input.label]; given {
				step[input.label] = value
			}
		}
		r := w.fill(userID, f, step)
		if r.private == nil || !slices.Contains(r.private.labels(), "Continue") {
			return f, r
		}
		f = w.form(w.press(userID, *r.private, "Continue"))
	}
}

// refusedAt checks that a problem stands at a field, and returns the form for another try: still open, or opened again.
func (w *world) refusedAt(userID string, f form, r response, label, problem string) form {
	w.Helper()
	if w.keepsFormsOpen() {
		w.says(r.problems[label], problem)
		return f
	}
	refusal := w.private(r)
	w.says(refusal.text, problem)
	return w.form(w.click(userID, refusal, refusal.buttons[0]))
}

func (f form) labels() (labels []string) {
	for _, input := range f.fields {
		labels = append(labels, input.label)
	}
	return labels
}

func (w *world) field(f form, label string) field {
	w.Helper()
	i := slices.Index(f.labels(), label)
	if i < 0 {
		w.Fatalf("no field %q among %q", label, f.labels())
	}
	return f.fields[i]
}

func (w *world) unedited(id string) {
	w.Helper()
	if w.undecided(id); w.get(id).Held.Edit != nil {
		w.Fatalf("the action was edited: %+v", w.get(id).Held.Edit)
	}
}

func refundIsEditedThenApproved(w *world) {
	w.kit.UsePolicy(refundTiers)
	ben, cy := w.inFinance("Ben"), w.inFinance("Cy")
	id := w.send(refundOf129(), review.Pending).ReviewID
	w.press(cy.id, w.card(), "Approve")

	f := w.form(w.press(ben.id, w.card(), labelEdit))
	w.same("the fields", f.labels(), "cents", "Comment")
	w.same("the amount", w.field(f, "cents").initial, "12900")
	first := w.private(w.fill(ben.id, f, typed{"cents": {"9000"}, "Comment": {"OK but only 100"}}))
	w.says(first.text, "12900 → 9000")
	f = w.form(w.press(ben.id, first, "Change again"))
	w.same("what is kept", slices.Concat(w.field(f, "cents").initial, w.field(f, "Comment").initial), "9000", "OK but only 100")
	difference := w.private(w.fill(ben.id, f, typed{"cents": {"10000"}}))
	w.says(difference.text, "12900 → 10000", "A-1", "no longer count: Cy", "1 more approval", "OK but only 100")
	if w.get(id).Edited() {
		w.Fatal("showing the difference made the edit")
	}

	w.says(w.private(w.press(ben.id, difference, labelConfirm)).text, "still waits")
	w.same("who counts", w.get(id).Approvers(), "Ben")
	w.send(refundOf129(), review.Pending)
	w.says(w.card().text, "Ben edited this", "12900 → 10000", "OK but only 100")
	w.approveWhole(cy.id, w.card())
	w.mayRun(refundOf129(), `{"order":"A-1","cents":10000}`)
}

// approveWhole approves from a card, or from the end of its full view if the card sends people there.
func (w *world) approveWhole(userID string, card message) {
	w.Helper()
	if slices.Contains(card.labels(), "Read it all first") {
		_, card = w.readThrough(userID, w.private(w.press(userID, card, "Read it all first")))
	}
	w.press(userID, card, "Approve")
}

func deniedEditKeepsWhatWasTyped(w *world) {
	w.kit.UsePolicy(refundTiers)
	ben := w.inFinance("Ben")
	id := w.send(refundOf129(), review.Pending).ReviewID
	f := w.form(w.press(ben.id, w.card(), labelEdit))
	f = w.refusedAt(ben.id, f, w.fill(ben.id, f, typed{"cents": {"129000"}, "Comment": {"Add the shipping."}}), "cents", "Refunds stop at 1,000.")
	w.unedited(id)
	if !w.keepsFormsOpen() {
		w.same("what is kept", slices.Concat(w.field(f, "cents").initial, w.field(f, "Comment").initial), "129000", "Add the shipping.")
	}
	w.says(w.private(w.fill(ben.id, f, typed{"cents": {"13400"}})).text, "12900 → 13400")
}

func editSaysWhoHasToApproveIt(w *world) {
	w.kit.UsePolicy(refundTiers)
	ben, lee := w.inFinance("Ben"), w.register(identity.Person{Name: "Lee", Teams: []string{"leads"}})
	id := w.send(refundOf129(), review.Pending).ReviewID
	difference := w.private(w.edit(ben.id, typed{"cents": {"60000"}}))
	w.says(difference.text, "needs other approvers: 1 person of leads", "You can't approve it as edited")
	w.says(w.private(w.press(ben.id, difference, "Pass on these changes")).text, "waits for those who may approve it")
	w.undecided(id)
	called := w.cardWith("now waits for other approvers")
	w.pinged(called, lee.id)
	w.approveWhole(lee.id, w.private(w.press(lee.id, called, "Open")))
	w.mayRun(refundOf129(), `{"order":"A-1","cents":60000}`)
}

func editShowsItsNewWarning(w *world) {
	w.kit.UsePolicy(askAlways)
	req := review.ActionRequest{Action: shell("npm install left-pad"), Session: session(), Editable: []string{"command"}}
	w.send(req, review.Pending)
	harsh := w.private(w.edit(w.ada.id, typed{"command": {"rm -rf /srv/data"}}))
	w.says(harsh.text, "1 new warning", "Needs care")

	const pinned = "npm install left-pad@1.3.0 && echo '<done>' > log"
	mild := w.private(w.fill(w.ada.id, w.form(w.press(w.ada.id, harsh, "Change again")), typed{"command": {pinned}}))
	if w.says(mild.text, pinned, "With your approval, it runs."); strings.Contains(mild.text, "new warning") {
		w.Errorf("a warning of the earlier try is left:\n%s", mild.text)
	}
	w.press(w.ada.id, mild, labelConfirm)
	w.same("what may run", []string{w.send(req, review.Allow).Action.Command}, pinned)
}

func untouchedFieldIsNoEdit(w *world) {
	w.kit.UsePolicy(askAlways)
	const rest = `"body":"  Dear <Ann> &amp; Bo,\n\nThanks & bye.\n","id":12345678901234567891,"rate":1.50,"urgent":false,"cc":["a", "b"],"note":""}`
	req := offered("send_email", `{"subject":"Your refund\n",`+rest, "*")
	id := w.send(req, review.Pending).ReviewID
	_, r := w.fillIn(w.ada.id, w.form(w.press(w.ada.id, w.card(), labelEdit)), nil)
	if r.private != nil {
		r.fieldError = r.private.text
	}
	w.says(r.fieldError, "You changed nothing")
	w.unedited(id)

	_, r = w.fillIn(w.ada.id, w.form(w.press(w.ada.id, w.card(), labelEdit)), typed{
		"subject": {"Your money"}, "body": {"Dear <Ann> &amp; Bo,\r\n\r\nThanks & bye."}, "rate": {"1.50 "},
	})
	_, last := w.readThrough(w.ada.id, w.private(r))
	w.press(w.ada.id, last, labelConfirm)
	if changes := w.get(id).Held.Edit.Changes; len(changes) != 1 {
		w.Errorf("the changes are %v, want only the subject", changes)
	}
	w.mayRun(req, `{"subject":"Your money\n",`+rest)
}

func unfitValueIsLeftOut(w *world) {
	w.kit.UsePolicy(askAlways)
	rest := `"body":"` + strings.Repeat("word ", 700) + `","to":"ann\u200b@example.com"}`
	req := offered("send_email", `{"subject":"Hello",`+rest, "*")
	w.send(req, review.Pending)
	_, last := w.readThrough(w.ada.id, w.private(w.press(w.ada.id, w.card(), "Read it all first")))
	f := w.form(w.press(w.ada.id, last, labelEdit))
	w.same("the fields", f.labels(), "subject", "Comment")
	w.says(f.text, "body and to", "The web page can edit it")

	pages, last := w.readThrough(w.ada.id, w.private(w.fill(w.ada.id, f, typed{"subject": {"Goodbye"}})))
	if len(pages) < 2 || slices.Contains(pages[0].labels(), labelConfirm) {
		w.Fatalf("want the button after several pages, got %d and the buttons %q", len(pages), pages[0].labels())
	}
	w.press(w.ada.id, last, labelConfirm)
	w.mayRun(req, `{"subject":"Goodbye",`+rest)

	w.send(offered("invite", `{"to":"bo\u200b@example.com"}`, "to"), review.Pending)
	w.says(w.private(w.press(w.ada.id, w.cardWith("invite"), labelEdit)).text, "can't be edited in chat", "The web page can edit it")
}

func editTakesWhatAnApprovalTakes(w *world) {
	w.kit.UsePolicy(refundTiers)
	ben, dee := w.inFinance("Ben"), w.register(identity.Person{Name: "Dee"})
	id := w.send(refundOf129(), review.Pending).ReviewID
	w.says(w.private(w.press(dee.id, w.card(), labelEdit)).text, "not on the team")

	difference := w.private(w.edit(ben.id, typed{"cents": {"10000"}}))
	testkit.Must(w.kit.EditPerson(w.Context(), identity.Operator(), "Ben", identity.PersonEdit{Teams: &[]string{}}))(w)
	w.says(w.private(w.press(ben.id, difference, labelConfirm)).text, "not on the team", "cents: 10000")
	w.unedited(id)
}

func overtakenEditIsHandedBack(w *world) {
	w.kit.UsePolicy(refundTiers)
	ben, cy, dee := w.inFinance("Ben"), w.inFinance("Cy"), w.inFinance("Dee")
	id := w.send(refundOf129(), review.Pending).ReviewID
	bens := w.private(w.edit(ben.id, typed{"cents": {"11000"}, "Comment": {"Less the fee."}}))
	dees := w.form(w.press(dee.id, w.card(), labelEdit))
	w.press(cy.id, w.private(w.edit(cy.id, typed{"cents": {"10000"}})), labelConfirm)

	w.says(w.private(w.press(ben.id, bens, labelConfirm)).text, "changed after you saw it", "cents: 11000", "Less the fee.")
	w.says(w.private(w.fill(dee.id, dees, typed{"cents": {"12000"}})).text, "changed after you saw it", "cents: 12000")
	w.same("who counts", w.get(id).Approvers(), "Cy")

	_, whole := w.readThrough(ben.id, w.private(w.press(ben.id, w.card(), "Full view")))
	again := w.private(w.fill(ben.id, w.form(w.press(ben.id, whole, labelEdit)), typed{"cents": {"11000"}}))
	w.says(again.text, "10000 → 11000")
	w.press(dee.id, w.card(), "Deny")
	w.says(w.private(w.press(ben.id, again, labelConfirm)).text, "already answered", "cents: 11000")
}

func longEditOutlivesARestart(w *world) {
	w.kit.UsePolicy(askAlways)
	req := offered("resize", `{"a":1,"b":2,"c":3,"d":4,"e":5,"f":6,"g":7,"h":true}`, "*")
	id := w.send(req, review.Pending).ReviewID
	_, r := w.fillIn(w.ada.id, w.form(w.press(w.ada.id, w.card(), labelEdit)), typed{"a": {"10"}, "h": {"No"}, "Comment": {"Smaller."}})
	difference := w.private(r)
	// Where the values fill the last step, the comment has a button of its own.
	if w.platform().FormInputs > 0 {
		difference = w.private(w.fill(w.ada.id, w.form(w.press(w.ada.id, difference, "Add a comment")), typed{"Comment": {"Smaller."}}))
	}
	w.says(difference.text, "1 → 10", "true → false", "Smaller.")
	w.restart()
	w.press(w.ada.id, difference, labelConfirm)
	w.answered(id, "Ada", "approve", "Smaller.")
	w.mayRun(req, `{"a":10,"b":2,"c":3,"d":4,"e":5,"f":6,"g":7,"h":false}`)
}

func unsentEditExpires(w *world) {
	w.kit.UsePolicy(askAlways)
	id := w.send(refundOf129(), review.Pending).ReviewID
	difference := w.private(w.edit(w.ada.id, typed{"cents": {"10000"}}))
	w.kit.Clock.Advance(unsent.TTL)
	w.says(w.private(w.press(w.ada.id, difference, labelConfirm)).text, "no longer kept")
	w.unedited(id)
}

func (w *world) askForm(schema string) *review.Review {
	w.Helper()
	return w.ask(review.Request{Kind: review.KindClarification, Question: "How shall I **set it up**?", Form: json.RawMessage(schema)})
}

func (w *world) openForm(userID string) response {
	w.Helper()
	card := w.card()
	return w.click(userID, card, card.buttons[0])
}

func (w *world) filledIn(id, values string) {
	w.Helper()
	if got := testkit.Must(json.Marshal(w.get(id).AnswerValues()))(w); !action.SameJSON(got, json.RawMessage(values)) {
		w.Errorf("the values are %s, want %s", got, values)
	}
}

func formIsCheckedInPlace(w *world) {
	id := w.askForm(`{"type":"object","required":["name","replicas","region"],"properties":{
		"name":     {"type":"string","title":"Name","description":"As customers see it."},
		"replicas": {"type":"integer","title":"Replicas","minimum":1,"maximum":10,"default":2},
		"region":   {"type":"string","title":"Region","oneOf":[{"const":"eu","title":"Europe"},{"const":"us","title":"America"}]},
		"share":    {"type":"number","title":"Share"},
		"extras":   {"type":"array","title":"Extras","items":{"enum":["logs","traces","backups"]},"default":["logs"]},
		"start":    {"type":"string","title":"Start","format":"date"},
		"public":   {"type":"boolean","title":"Public","default":false},
		"contact":  {"type":"string","title":"Contact","format":"email"},
		"notes":    {"type":"string","title":"Notes"}}}`).ID
	f := w.form(w.openForm(w.ada.id))
	w.says(f.text, "How shall I set it up?")
	w.same("the hints", []string{w.field(f, "Name").hint, w.field(f, "Replicas").hint}, "As customers see it.", "a whole number from 1 to 10")
	w.same("the default", w.field(f, "Replicas").initial, "2")
	w.same("the options", w.field(f, "Region").options, "Europe", "America")

	values := typed{
		"Name": {"Shop <1> & co"}, "Replicas": {"11"}, "Region": {"Europe"}, "Share": {"0.25"},
		"Extras": {"logs", "backups"}, "Start": {"2027-01-15"}, "Contact": {"ops at example.com"}, "Comment": {"Go slowly."},
	}
	f, r := w.fillIn(w.ada.id, f, values)
	f = w.refusedAt(w.ada.id, f, r, "Replicas", "from 1 to 10")
	if !w.keepsFormsOpen() {
		w.same("what is kept", slices.Concat(w.field(f, "Name").initial, w.field(f, "Region").initial), "Shop <1> & co", "Europe")
	}
	values["Replicas"] = []string{"3"}
	f, r = w.fillIn(w.ada.id, f, values)
	f = w.refusedAt(w.ada.id, f, r, "Contact", "an email address")
	w.undecided(id)

	values["Contact"] = []string{"ops@example.com"}
	w.fillIn(w.ada.id, f, values)
	w.answered(id, "Ada", "", "Go slowly.")
	w.filledIn(id, `{"name":"Shop <1> & co","replicas":3,"region":"eu","share":0.25,"extras":["logs","backups"],
		"start":"2027-01-15","public":false,"contact":"ops@example.com"}`)
}

func longLabelsAreReadWhole(w *world) {
	// The labels, and the options, differ only after what an input has room for.
	start := strings.Repeat("Which of the two ways ", 5)
	id := w.askForm(fmt.Sprintf(`{"type":"object","properties":{
		"a":{"type":"string","title":"%[1]sby day?","enum":["%[1]sgoes left","%[1]sgoes right"]},
		"b":{"type":"string","title":"%[1]sby night?"}}}`, start)).ID
	f := w.form(w.openForm(w.ada.id))
	w.says(f.text, "1. "+start+"by day?", "2. "+start+"by night?", "1. "+start+"goes left", "2. "+start+"goes right")
	w.fill(w.ada.id, f, typed{f.fields[0].label: {f.fields[0].options[1]}, f.fields[1].label: {"Neither."}})
	w.filledIn(id, fmt.Sprintf(`{"a":"%sgoes right","b":"Neither."}`, start))

	// More than a dialog has room for comes on pages before it.
	var options []string
	for i := range 25 {
		options = append(options, fmt.Sprint(start, "is number ", i, "!"))
	}
	id = w.ask(review.Request{Kind: review.KindClarification, Question: "Pick a way.", Form: json.RawMessage(
		fmt.Sprintf(`{"type":"object","properties":{"way":{"type":"string","enum":%s}}}`, testkit.Must(json.Marshal(options))(w)))}).ID
	card := w.cardWith("Pick a way.")
	pages, last := w.readThrough(w.ada.id, w.private(w.click(w.ada.id, card, card.buttons[0])))
	w.says(textOf(pages), options...)
	f = w.form(w.press(w.ada.id, last, "Open the form"))
	w.fill(w.ada.id, f, typed{"way": {f.fields[0].options[24]}})
	w.filledIn(id, fmt.Sprintf(`{"way":%q}`, options[24]))
}

func (w *world) head() message {
	w.Helper()
	return w.channel()[0]
}

func messageArrivesOnce(w *world) {
	w.kit.UsePolicy(refundTiers)
	ben, dee := w.inFinance("Ben"), w.register(identity.Person{Name: "Dee"})
	id := w.send(refundOf129(), review.Pending).ReviewID
	w.says(w.private(w.press(dee.id, w.card(), labelMessage)).text, "Only the owner")

	sent := w.private(w.fill(ben.id, w.form(w.press(ben.id, w.card(), labelMessage)), typed{"Your message": {"yes, <approve> & check A-2"}}))
	w.says(sent.text, "next call", "approves nothing")
	w.fill(w.ada.id, w.form(w.press(w.ada.id, w.head(), labelMessage)), typed{"Your message": {"Then stop."}})
	w.undecided(id)
	var got []string
	for _, m := range slices.Concat(w.send(refundOf129(), review.Pending).Messages, w.send(refundOf129(), review.Pending).Messages) {
		got = append(got, m.From+": "+m.Text)
	}
	w.same("the messages", got, "Ben: yes, <approve> & check A-2", "Ada: Then stop.")
}

func lateMessageIsHandedBack(w *world) {
	testkit.Must(w.kit.ReportSession(w.Context(), w.hermes.Actor, session()))(w)
	testkit.Must(w.kit.Notify(w.Context(), w.hermes.Actor, review.Notice{Title: "Halfway", Session: session().ID}))(w)
	f := w.form(w.press(w.ada.id, w.head(), labelMessage))
	if err := w.kit.EndSession(w.Context(), w.hermes.Actor, "", session().ID); err != nil {
		w.Fatal(err)
	}
	w.says(w.private(w.fill(w.ada.id, f, typed{"Your message": {"Skip the docs."}})).text, "session has ended", "Skip the docs.")
}

func sessionQueueListsWhatWaits(w *world) {
	w.kit.UsePolicy(refundTiers)
	ben := w.inFinance("Ben")
	for i := range 6 {
		w.send(offered("refund", fmt.Sprintf(`{"cents":%d}`, 101+i)), review.Pending)
	}
	w.send(offered("refund", `{"cents":60000}`), review.Pending)
	elsewhere := offered("refund", `{"cents":999}`)
	elsewhere.Session.ID = "s2"
	w.send(elsewhere, review.Pending)

	pages, last := w.readThrough(ben.id, w.private(w.press(ben.id, w.head(), "List what waits")))
	w.says(textOf(pages), "6 wait for you, and 1 for other people", "101", "106", "60000")
	if len(pages) != 2 || strings.Contains(textOf(pages), "999") {
		w.Errorf("want two pages of this session alone, got %d:\n%s", len(pages), textOf(pages))
	}
	w.says(w.private(w.press(ben.id, last, "Open")).text, "101")
}

// One engine serves both platforms.
func TestARefundIsEditedInSlackAndAgreedInDiscord(t *testing.T) {
	t.Parallel()
	inSlack := &world{T: t, driver: slackOverSocket(t), attempted: make(chan struct{}, 1)}
	discord := discordOverGateway(t)
	inSlack.kit = testkit.New(t, func(c *review.Config) {
		c.Platforms, c.Surfaces = platform.List{inSlack.platform(), discord.platform()}, []identity.Via{"slack", "discord"}
	})
	inSlack.register(identity.Person{Name: "Ada"})
	inSlack.hermes = inSlack.kit.Agent("hermes", "Ada")
	inSlack.kit.UsePolicy(refundTiers)
	inDiscord := new(*inSlack)
	inDiscord.driver = discord
	ben, cy := inSlack.inFinance("Ben"), inDiscord.inFinance("Cy")
	inSlack.start(inSlack.kit, discord)
	t.Cleanup(inSlack.stop)

	id := inSlack.send(refundOf129(), review.Pending).ReviewID
	f := inSlack.form(inSlack.press(ben.id, inSlack.card(), labelEdit))
	inSlack.refusedAt(ben.id, f, inSlack.fill(ben.id, f, typed{"cents": {"129000"}}), "cents", "The rules deny")
	inSlack.unedited(id)
	inSlack.press(ben.id, inSlack.private(inSlack.fill(ben.id, f, typed{"cents": {"10000"}})), labelConfirm)
	inSlack.send(refundOf129(), review.Pending)

	inDiscord.says(inDiscord.card().text, "Ben edited this", "12900 → 10000")
	inDiscord.approveWhole(cy.id, inDiscord.card())
	inSlack.says(inSlack.card().text, "Approved by Cy")
	inSlack.mayRun(refundOf129(), `{"order":"A-1","cents":10000}`)
	if again := inSlack.send(refundOf129(), review.Pending); again.ReviewID == id {
		t.Error("a second refund joined the review that was spent")
	}
}
