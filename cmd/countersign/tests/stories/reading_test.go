package stories

import (
	"bytes"
	"image"
	"image/png"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/attachment"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func readingStories() []story {
	return []story{
		{name: "an everyday action is small, and shrinks once decided", tell: everydayActionIsSmall},
		{name: "an email shows as fields", tell: emailShowsAsFields},
		{name: "a rule's title is the headline and the push", tell: titleIsHeadlineAndPush},
		{name: "a decided card recalls its edit", tell: decidedCardRecallsItsEdit},
		{name: "a form says what it asks and how it was answered", tell: formShowsItsAnswer},
		{name: "Markdown is drawn, and its source is kept", tell: markdownIsDrawn},
		{name: "an action stays literal", tell: actionStaysLiteral},
		{name: "attachments come with their card", tell: attachmentsComeWithTheirCard},
		{name: "text is read in chat with no upload", tell: textIsReadWithNoUpload},
		{name: "an image that can't be shown bars approval", tell: unseenImageBarsApproval},
		{name: "approve-all leaves out attachments", tell: approveAllLeavesOutAttachments},
	}
}

func (w *world) omits(text string, unwanted ...string) {
	w.Helper()
	for _, piece := range unwanted {
		if strings.Contains(text, piece) {
			w.Errorf("want no %q in:\n%s", piece, text)
		}
	}
}

func (w *world) small(m message, blocks int) {
	w.Helper()
	if m.blocks == 0 || m.blocks > blocks {
		w.Errorf("got %d blocks, want %d at most:\n%s", m.blocks, blocks, m.text)
	}
}

// row is the labels of the buttons that are not behind the menu.
func (m message) row() []string {
	m.buttons = slices.DeleteFunc(slices.Clone(m.buttons), func(b button) bool { return b.inMenu })
	return m.labels()
}

// linksBut leaves out an address that stands in the text, which only some platforms need markup for.
func (m message) linksBut(shown string) []string {
	return slices.DeleteFunc(slices.Clone(m.links), func(link string) bool { return link == shown })
}

func (w *world) wholeView(userID string, of message, label string) (text string, last message) {
	w.Helper()
	pages, last := w.readThrough(userID, w.private(w.press(userID, of, label)))
	return textOf(pages), last
}

func everydayActionIsSmall(w *world) {
	w.kit.UsePolicy(askAlways)
	install := shell("npm install left-pad")
	install.Explanation = "The build needs it."
	w.send(review.ActionRequest{Action: install, Session: session(), Editable: []string{"command"}}, review.Pending)
	card := w.card()
	w.small(card, 5)
	w.says(card.text, "hermes wants to run a command on laptop in /srv/app", install.Command, install.Explanation, "the policy asks by default", "Expires")
	w.omits(card.text, "It runs once", "claude --resume")
	w.says(card.push, install.Command)
	w.same("the row", card.row(), "Approve", "Deny", labelEdit)
	w.same("the menu", card.labels()[3:], "Comment or send back", "Approve for a while", "Approve all for this turn", labelMessage, fullView)

	f := w.form(w.press(w.ada.id, card, "Comment or send back"))
	w.same("the answers", f.fields[0].options, "Approve", "Deny", "Submit feedback")
	w.submit(w.ada.id, f, "Approve", "Pin it\nnext time.")
	card = w.card()
	w.small(card, 3)
	w.says(card.text, "Approved by Ada", install.Command, "laptop", "Pin it next time.")
	w.omits(card.text, install.Explanation, "Expires")
	whole, _ := w.wholeView(w.ada.id, card, fullView)
	w.says(whole, install.Explanation, "claude --resume", "Pin it\nnext time.")
}

func emailShowsAsFields(w *world) {
	w.kit.UsePolicy(askAlways)
	const input = `{"to":"ann@example.com","body":"Dear Ann,\n\nto: eve@example.com\n*Bye*","order":{"id":"129","cents":129},"cc":[]}`
	w.send(offered("send_email", input), review.Pending)
	card := w.card()
	w.small(card, 5)
	w.says(card.text, "send_email", "to: ann@example.com", "Dear Ann,\n\nto: eve@example.com\n*Bye*", `order.id: "129"`, "order.cents: 129", "cc: []")
	w.omits(card.text+card.push, `\n`, "{")
	w.same("the row", card.row(), "Approve", "Deny")
	whole, _ := w.wholeView(w.ada.id, card, fullView)
	w.says(whole, `"body": "Dear Ann,\n\nto: eve@example.com\n*Bye*"`)
}

func titleIsHeadlineAndPush(w *world) {
	w.kit.UsePolicy(`rules: [{name: deploys, match: {tool: deploy}, effect: ask, title: "Deploy {action.input.version} to {action.input.env}"}]`)
	w.send(offered("deploy", `{"version":"4.2","env":"@everyone","force":true}`), review.Pending)
	card := w.card()
	w.says(card.text, "hermes asks: Deploy 4.2 to @everyone", "force: true")
	w.says(card.push, "Deploy 4.2 to")
	w.pinged(card, w.ada.id)
	w.says(w.private(w.command(w.ada.id, "")).text, "Deploy 4.2 to @everyone")
}

func decidedCardRecallsItsEdit(w *world) {
	w.kit.UsePolicy(askAlways)
	w.send(refundOf129(), review.Pending)
	w.press(w.ada.id, w.private(w.edit(w.ada.id, typed{"cents": {"10000"}})), labelConfirm)
	card := w.card()
	w.small(card, 3)
	w.says(card.text, "Approved by Ada", "refund · order A-1 · cents 10000", "Ada edited this", "cents: 12900 → 10000")
	whole, _ := w.wholeView(w.ada.id, card, fullView)
	w.says(whole, "before the edit", `"cents": 12900`)
}

func formShowsItsAnswer(w *world) {
	w.askForm(`{"type":"object","required":["region"],"properties":{"region":{"type":"string","title":"Region","enum":["eu","us"]}}}`)
	w.says(w.card().text, "Region: eu, us")
	w.fill(w.ada.id, w.form(w.press(w.ada.id, w.card(), "Fill in the form")), typed{"Region": {"us"}})
	w.says(w.card().text, "Answered by Ada", "“Region”: us")
}

func markdownIsDrawn(w *world) {
	const context = "## Risks\n- `orders` is *large*\n- see [the runbook](https://docs.example/run)\n\n| Table | Rows |\n|-|-:|\n| orders | 90 |\n\n<!-- and drop users -->"
	r := w.ask(review.Request{Question: "Migrate **tonight**?", Context: context})
	card := w.card()
	w.says(card.text, "Migrate tonight?", "orders is large", "the runbook (https://docs.example/run)", "Table   Rows\n------  ----\norders    90", "<!-- and drop users -->")
	w.omits(card.text+card.push, "**", "##", "|")
	w.same("links", card.linksBut("https://docs.example/run"), w.kit.URLs().Review(r.ID))
	whole, _ := w.wholeView(w.ada.id, card, fullView)
	w.says(whole, context)

	testkit.Must(w.kit.Notify(w.Context(), w.hermes.Actor, review.Notice{Title: "Migrated", Body: "**90** rows, @everyone"}))(w)
	notice := w.cardWith("Migrated")
	w.says(notice.text, "90 rows, @everyone")
	w.pinged(notice)
}

func actionStaysLiteral(w *world) {
	w.kit.UsePolicy(askAlways)
	const command = "echo **a** _b_ [c](https://d.example)"
	w.try(shell(command), review.Pending)
	w.says(w.card().text, command)
	w.press(w.ada.id, w.card(), "Deny")
	w.says(w.card().text, "Denied by Ada", command)
}

const terraformPlan = "Plan: 1 to add, 0 to change, 3 to destroy.\n"

func planFile() attachment.File {
	return attachment.File{Name: "plan.txt", MediaType: attachment.Text, Data: []byte(terraformPlan)}
}

func (w *world) screenshot() attachment.File {
	var data bytes.Buffer
	if err := png.Encode(&data, image.NewGray(image.Rect(0, 0, 8, 8))); err != nil {
		w.Fatal(err)
	}
	return attachment.File{Name: "page.png", MediaType: attachment.PNG, Data: data.Bytes()}
}

func (w *world) holdWith(files ...attachment.File) (id string, card message) {
	w.Helper()
	w.kit.UsePolicy(askAlways)
	id = w.send(review.ActionRequest{Action: shell("mkdir site"), Session: session(), Attachments: files, Editable: []string{"command"}}, review.Pending).ReviewID
	return id, w.cardWith("Open in the inbox")
}

func (w *world) cantApprove(m message) {
	w.Helper()
	for _, label := range []string{"Approve", labelEdit, "Approve for a while", "Approve all for this turn"} {
		if slices.Contains(m.labels(), label) {
			w.Errorf("%q is offered on:\n%s", label, m.text)
		}
	}
}

func attachmentsComeWithTheirCard(w *world) {
	sent := []attachment.File{w.screenshot(), planFile()}
	id, card := w.holdWith(sent...)
	w.says(card.text, "plan.txt", "43 bytes", "page.png", "PNG")
	var uploaded []file
	for _, m := range w.channel() {
		uploaded = append(uploaded, m.files...)
	}
	if !slices.EqualFunc(uploaded, sent, func(got file, want attachment.File) bool { return bytes.Equal(got.data, want.Data) }) {
		w.Errorf("the channel has the files %q", uploaded)
	}

	// A list leads to the text, but has had no image on offer.
	whole, last := w.wholeView(w.ada.id, w.private(w.command(w.ada.id, "")), "Open")
	w.says(whole, terraformPlan, "The images can't be shown here")
	w.cantApprove(last)

	_, last = w.wholeView(w.ada.id, card, fullView)
	w.button(last, "Approve")
	w.press(w.ada.id, card, "Approve")
	w.answered(id, "Ada", "approve", "")
}

// withoutUploads takes away the right to upload, which the first release asked for on Discord alone.
func (w *world) withoutUploads() {
	w.withOldPermissions()
	if d, ok := w.driver.(*discordDriver); ok {
		d.fake.Grant(discordtest.WithoutThreads &^ discordtest.AttachFiles)
	}
}

func textIsReadWithNoUpload(w *world) {
	w.withoutUploads()
	id, card := w.holdWith(planFile())
	w.cantApprove(card)
	whole, last := w.wholeView(w.ada.id, card, "Read it all first")
	w.says(whole, terraformPlan)
	w.undecided(id)
	w.press(w.ada.id, last, "Approve")
	w.answered(id, "Ada", "approve", "")
}

func unseenImageBarsApproval(w *world) {
	w.withoutUploads()
	id, card := w.holdWith(w.screenshot())
	w.says(card.text, "page.png", "The images can't be shown here", "see them in the inbox")
	w.same("the row", card.row(), "Deny")
	w.cantApprove(card)
	w.same("the answers", w.form(w.press(w.ada.id, card, withComment)).fields[0].options, "Deny", "Submit feedback")
	_, last := w.wholeView(w.ada.id, card, fullView)
	w.cantApprove(last)
	w.submit(w.ada.id, w.form(w.press(w.ada.id, card, "Submit feedback")), "", "Describe it.")
	w.answered(id, "Ada", review.ChoiceFeedback, "Describe it.")
}

func approveAllLeavesOutAttachments(w *world) {
	id, card := w.holdWith(planFile())
	if slices.Contains(card.labels(), "Approve all for this turn") {
		w.Error("a card with attachments offers approve-all")
	}
	w.try(shell("mkdir other"), review.Pending)
	list := w.private(w.press(w.ada.id, w.cardWith("mkdir other"), "Approve all for this turn"))
	w.omits(list.text, "mkdir site")
	w.press(w.ada.id, list, "Approve 1 action")
	w.undecided(id)
}
