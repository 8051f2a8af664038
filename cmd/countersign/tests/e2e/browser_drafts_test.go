package e2e_test

import (
	"testing"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// inspect audits the page as it stands, at desktop and at phone width.
func (b *browserTab) inspect(name string) *browserTab {
	b.t.Helper()
	for _, screen := range browserScreens[:2] {
		b.use(screen)
		b.audit(name + " on a " + screen.name)
		b.picture(name+"-"+screen.name, 0, 1400, 1)
	}
	b.use(browserScreens[0])
	return b
}

func (b *browserTab) holds(field, text string) *browserTab {
	b.t.Helper()
	return b.until(`document.querySelector(` + browserQuote(field) + `)?.value.includes(` + browserQuote(text) + `)`)
}

func TestBrowserHandsBackADraftAfterAReloadButNotOneThatWasSent(t *testing.T) {
	d := newBrowserDesk(t)
	question := d.ask(client.ReviewRequest{Question: "Publish?", Choices: []string{"approve", "revise"}})
	d.asAna().open(question.URL).types("[name=comment]", "I was about to say").click("revise").types("[name=comment-1]", "Shorter.")
	d.open(d.node.URL)
	testkit.Must(d.node.Client(d.site.Person("Ben")).Answer(harness.Context(t), question.ID, client.Answer{Choice: "approve"}))(t)
	d.open(question.URL).sees("by Ben", "Your comment was not sent").holds("#unsent-text", "Shorter.\n\nI was about to say").inspect("unsent")

	sent := d.ask(client.ReviewRequest{Question: "Ship it?"})
	d.open(sent.URL).types("[name=comment]", "Go.").click("yes").sees("Your answer is on record")
	d.open(sent.URL).sees("by Ana").until(`document.getElementById("unsent").hidden`)
}

func TestBrowserKeepsADraftForItsAuthorAlone(t *testing.T) {
	d := newBrowserDesk(t)
	d.site.Person("Ben")
	question := d.ask(client.ReviewRequest{Question: "Ship it?"})
	d.asAna().open(question.URL).types("[name=comment]", "Between us")
	d.site.Run("person", "sign-out", "Ana")
	d.sees("You were signed out").click("yes").sees("What you typed was not sent").holds("textarea", "Between us")
	d.asAna().open(question.URL).sees("Your answer").holds("[name=comment]", "Between us")
	d.signIn(d.site, d.node, "Ben").open(question.URL).sees("Your answer")
	d.until(`document.querySelector("[name=comment]").value === "" && !JSON.stringify(sessionStorage).includes("Between us")`)
}

func TestBrowserKeepsAPolicyDraftWithItsBase(t *testing.T) {
	d := newBrowserDesk(t)
	editor := d.node.URL + "/settings/policy"
	d.asAna().open(editor).types("#source", "# mine\n")
	testkit.Must(d.ana.ApplyPolicy(harness.Context(t), "default: deny\n"))(t)
	d.site.Run("person", "sign-out", "Ana")
	d.click("Apply").sees("What you typed was not sent").holds("textarea", "# mine").inspect("signed-out")
	d.asAna().open(editor).sees("your text from earlier").holds("#source", "# mine").inspect("policy-draft")
	d.click("Apply").sees("while you were editing").holds("#source", "# mine").inspect("policy-conflict")
	d.click("Replace version 2").sees("Version 3 is in force").until(`document.querySelector("[data-restored]").hidden`)

	d.types("#source", "# a whim\n").open(editor).click("Discard it")
	d.until(`document.querySelector("[data-restored]").hidden && !document.getElementById("source").value.includes("whim")`)
}

func TestBrowserSeesANoteDeniedLive(t *testing.T) {
	d := newBrowserDesk(t)
	d.writeNote("First draft")
	question := d.ask(client.ReviewRequest{Question: "Publish?", LinkedType: "note", LinkedID: "n"})
	d.asAna().open(d.node.URL + "/artifacts/note/n").sees("Under review")
	testkit.Must(d.ana.Answer(harness.Context(t), question.ID, client.Answer{Choice: "no"}))(t)
	d.until(`document.getElementById("state").innerText.includes("Denied")`).inspect("note-denied")
	d.writeNote("Second draft")
	d.sees("was edited while you were reading", "First draft").inspect("note-edited").click("Load version 2").sees("Second draft")
}

func TestBrowserShowsASuggestionAndTheEndOfAList(t *testing.T) {
	d := newBrowserDesk(t)
	push := client.Action{Kind: client.ActionShell, Command: "git push origin feature-1"}
	for range 5 {
		testkit.Must(d.ana.Answer(harness.Context(t), d.act(push, client.SessionInfo{}).ReviewID, client.Answer{Choice: "approve"}))(t)
		d.act(push, client.SessionInfo{})
	}
	d.asAna().click("Insights").sees("People always approved these", push.Command).inspect("suggestion")
	d.open(d.node.URL+"/?cursor=MSAx").sees("Nothing older is left", "got 5 answers").inspect("past-the-end")
}
