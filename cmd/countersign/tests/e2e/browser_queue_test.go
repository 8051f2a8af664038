package e2e_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/animation"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const queuePolicy = `default: ask
rules:
  - {name: refunds, match: {tool: refund}, effect: ask}
  - {name: payouts, match: {kind: http}, effect: ask, approvers: {team: finance, count: 2}, self_approval: true}
  - {name: deploys, match: {tool: deploy}, effect: ask, approvers: {team: sre}}
`

func queueCommand(command string) client.Action {
	return client.Action{Kind: client.ActionShell, Command: command, Cwd: "/srv/app"}
}

func longEdit() client.Action {
	var before, after strings.Builder
	for i := range 40 {
		fmt.Fprintf(&before, "limits[%d] = retry(3)\n", i)
		fmt.Fprintf(&after, "limits[%d] = retry(5)\n", i)
	}
	return client.Action{Kind: client.ActionEdit, Path: "/srv/billing/limits.go", Current: before.String(), Proposed: after.String()}
}

// fillQueue makes 21 reviews wait, of which Ana can answer 19.
func (d *browserDesk) fillQueue(commands ...string) {
	t := d.t
	d.site.Person("Ben", "--team", "finance", "--team", "sre")
	d.node.As(d.site.Run("person", "token", "Ana")).Run("policy", "apply", d.site.File("policy.yaml", queuePolicy))
	turn := func(n int) client.SessionInfo {
		return client.SessionInfo{ID: "s1", Turn: fmt.Sprint(n), Device: "laptop", Workspace: "/srv/app"}
	}
	tool := func(name, input string) client.Action {
		return client.Action{Kind: client.ActionTool, Tool: name, Input: json.RawMessage(input)}
	}
	d.ask(client.ReviewRequest{Kind: client.KindClarification, Question: "How large should the new cluster be?",
		Form: json.RawMessage(`{"type": "object", "required": ["replicas"], "properties": {"replicas": {"type": "integer", "minimum": 1}}}`)})
	d.act(longEdit(), turn(1))
	d.ask(client.ReviewRequest{Kind: client.KindPlan, Question: "Move the queue to PostgreSQL", Plan: &client.Plan{
		Targets: []string{"queue/"}, Steps: []string{"Create the table.", "Drain the old queue.", "Switch the workers."}, Rollback: "Switch back.",
	}})
	d.act(tool("deploy", `{"version": "4.2", "env": "production"}`), turn(2))
	d.ask(client.ReviewRequest{Question: "May I restart the proxy?", Team: "sre"})
	for i, command := range commands {
		d.act(queueCommand(command), turn(10+i))
	}
	if err := d.hermes.StopWaiting(harness.Context(t), d.act(queueCommand("npm publish"), turn(3)).ReviewID, turn(3)); err != nil {
		t.Fatal(err)
	}
	d.ask(client.ReviewRequest{Question: "Publish the release notes?", Choices: []string{"Publish", "Hold"},
		ChoiceNotes: map[string]string{"Publish": "They go to 12,000 subscribers.", "Hold": "Nothing is sent."}})
	d.ask(client.ReviewRequest{Question: "Close the tickets that are older than a year?"})
	for i := range 4 {
		d.act(tool("refund", fmt.Sprintf(`{"order": "A-10%d", "cents": %d}`, i, 1290+700*i)), turn(4))
	}
	d.act(tool("send_email", `{"to": "kim@example.com", "subject": "Your refund", "body": "We have refunded the second charge. Sorry for the trouble."}`), turn(9))
	d.ask(client.ReviewRequest{Question: "Merge the dependency update?"})
	d.act(client.Action{Kind: client.ActionHTTP, Method: "POST", URL: "https://api.example.com/v1/payouts", Body: `{"account": "acct_1842", "amount": 42000, "currency": "eur"}`}, turn(5))
	for i := range 3 {
		d.act(tool("refund", fmt.Sprintf(`{"order": "B-20%d", "reason": "The customer was charged twice in March", "cents": %d}`, i, 8400+150*i)), turn(6+i))
	}
}

func TestBrowserClearsAQueueInAboutOneTapAnItem(t *testing.T) {
	d := newBrowserDesk(t)
	d.fillQueue("git push origin retry-limits", "npm install zod", "gh pr merge 41 --squash")
	d.asAna().sees("amount 42000", "refund · cents 8400", "No longer waits", "One of 4 to approve together").inspectAs("queue")
	th := newThumb(d.browserTab)
	th.clear()
	t.Logf("%d taps and %d scrolls", th.taps, th.scrolls)
	if th.taps > 19 || th.scrolls > 12 {
		t.Errorf("19 answers took %d taps and %d scrolls", th.taps, th.scrolls)
	}
	d.sees("You answered", "That was the last one.").inspectAs("queue-cleared")
	// Two are for sre, and the payout needs Ben too.
	if open := testkit.Must(d.ana.Reviews(harness.Context(t), client.ReviewFilter{Status: client.StatusOpen}))(t).Items; len(open) != 3 {
		t.Errorf("%d are open, want 3", len(open))
	}
}

func (d *browserDesk) stillOpen(id string) {
	d.t.Helper()
	if r := testkit.Must(d.hermes.Get(harness.Context(d.t), id, 0))(d.t); !r.Open() {
		d.t.Fatalf("%s was answered %s", r.Question, r.AnswerChoice)
	}
}

// runAnimations sets their speed, so that a test decides how long the moment after a page's arrival lasts.
func (b *browserTab) runAnimations(rate float64) {
	testkit.Must(chromedp.Call(b.ctx, animation.Enable, cdp.Empty{}))(b.t)
	testkit.Must(chromedp.Call(b.ctx, animation.SetPlaybackRate, animation.SetPlaybackRateParams{PlaybackRate: rate}))(b.t)
}

func TestBrowserDoubleTapNeverAnswersTheNextReview(t *testing.T) {
	for _, scripts := range []bool{true, false} {
		t.Run(fmt.Sprint("scripts ", scripts), func(t *testing.T) {
			d := newBrowserDesk(t)
			second := d.act(queueCommand("terraform apply b"), client.SessionInfo{})
			first := d.act(queueCommand("terraform apply a"), client.SessionInfo{})
			d.asAna().use(browserScreens[3])
			testkit.Must(chromedp.Call(d.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: !scripts}))(t)
			const approve = `document.querySelector("button[name=choice]")`
			settled := `getComputedStyle(` + approve + `).pointerEvents !== "none"`
			tapApprove := func() {
				at := browserEval[browserPoint](d.browserTab, `{ const box = `+approve+`.getBoundingClientRect(); ({X: box.x + box.width / 2, Y: box.y + box.height / 2}); }`)
				d.do(chromedp.MouseClickXY(at.X, at.Y))
			}
			d.open(first.URL + "?queue=0").until(settled).runAnimations(0)
			tapApprove()
			d.sees("You approved", "2 of 2")
			tapApprove()
			tapApprove()
			d.runAnimations(1)
			d.until(settled).sees("2 of 2")
			d.stillOpen(second.ReviewID)
			tapApprove()
			d.sees("That was the last one.")
		})
	}
}

// The pinned bar goes back into the page when something unfolds, which can put Approve under the finger that unfolded it.
func TestBrowserDoubleTapElsewhereNeverApproves(t *testing.T) {
	d := newBrowserDesk(t)
	held := d.act(queueCommand("terraform apply"), client.SessionInfo{ID: "s1"})
	th := newThumb(d.asAna())
	const deaf = `getComputedStyle(document.querySelector(".bar .good")).pointerEvents === "none"`
	for _, first := range []string{`control("Submit feedback")`, `document.querySelector("[name=comment]")`} {
		th.runAnimations(1)
		th.open(held.URL)
		at := th.reach(first)
		th.runAnimations(0)
		th.do(chromedp.MouseClickXY(at.X, at.Y))
		th.until(deaf).do(chromedp.MouseClickXY(at.X, at.Y))
		d.stillOpen(held.ReviewID)
	}
}

func TestBrowserShowsALinkedNoteWholeAboveTheChoices(t *testing.T) {
	d := newBrowserDesk(t)
	d.writeNote(strings.Repeat("One more clause.\n\n", 80))
	question := d.ask(client.ReviewRequest{Question: "Sign it?", LinkedType: "note", LinkedID: "n"})
	newThumb(d.asAna()).open(question.URL).sees("One more clause.").
		until(`document.querySelector(".bar").getBoundingClientRect().top > 2 * innerHeight && !document.querySelector(".scroll.more")`)
}

func TestBrowserPinsTheChoicesOnlyBelowAllOfTheText(t *testing.T) {
	d := newBrowserDesk(t)
	d.act(longEdit(), client.SessionInfo{ID: "s1"})
	d.act(queueCommand("terraform apply"), client.SessionInfo{})
	th := newThumb(d.asAna())
	const (
		bar      = `document.querySelector(".bar").getBoundingClientRect()`
		lastLine = `document.querySelector(".diff tr:last-child").getBoundingClientRect()`
	)
	th.leaveBy(`control("terraform apply")`).leaveBy(`control("Approve")`).sees("limits[39] = retry(5)")
	th.until(`scrollY === 0 && ` + bar + `.top > innerHeight && !document.querySelector(".more .diff")`)
	// At no height does the bar show before the last line has, or cover it.
	if !browserEval[bool](th.browserTab, `(async () => {
		while (scrollY + innerHeight < document.documentElement.scrollHeight - 1) {
			if (`+bar+`.top < Math.min(innerHeight, `+lastLine+`.bottom)) return false;
			scrollBy(0, 50);
			await new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)));
		}
		return true;
	})()`) {
		t.Error("the bar came before the end of the diff")
	}
	th.until(`Math.round(` + bar + `.bottom) === innerHeight`)
	th.tap(`document.querySelector("[name=comment]")`).until(`getComputedStyle(document.querySelector(".bar")).position === "static"`)
	th.inspectAs("walk-long")
}

func TestBrowserReturnsToTheSamePlaceInTheList(t *testing.T) {
	d := newBrowserDesk(t)
	for i := range 30 {
		d.ask(client.ReviewRequest{Question: fmt.Sprintf("Ship part %02d?", i)})
	}
	th := newThumb(d.asAna().open(d.node.URL + "/?kind=question"))
	th.leaveBy(`control("Ship part 09")`).sees("21 of 30")
	th.leaveBy(`control("yes")`).sees("22 of 30").inspectAs("walk")
	th.leaveBy(`control("Skip it")`).sees("23 of 30", "Ship part 07")
	th.leaveBy(`document.querySelector("a[data-back]")`).until(`location.search === "?kind=question"`)
	th.scrolls = 0
	if th.reach(`control("Ship part 07")`); th.scrolls > 0 {
		t.Errorf("its row is %d scrolls away", th.scrolls)
	}
}

func TestBrowserKeepsALongNotificationInPlace(t *testing.T) {
	d := newBrowserDesk(t)
	notify := func(title, body string) {
		testkit.Must(d.hermes.Notify(harness.Context(t), client.NotificationRequest{Title: title, Body: body}))(t)
	}
	for i := range 7 {
		notify(fmt.Sprint("Report ", i), strings.Repeat("One more line.\n", 60))
	}
	newThumb(d.asAna()).open(d.node.URL + "/notifications").inspectAs("long-notifications")
	const box = `[...document.querySelectorAll("#list .scroll")].at(-3)`
	top := browserEval[float64](d.browserTab, box+`.scrollIntoView(); `+box+`.focus(); `+box+`.scrollTop = 300; `+box+`.getBoundingClientRect().top`)
	notify("Newer", "It pushes the others down.")
	d.sees("Newer").until(fmt.Sprintf(`%s.scrollTop === 300 && document.activeElement === %[1]s && Math.abs(%[1]s.getBoundingClientRect().top - %f) < 2`, box, top))
}

func TestBrowserShowsAWideTableWholeOnAPhone(t *testing.T) {
	d := newBrowserDesk(t)
	d.writeNote("| Order | Customer | Reason | Date | Amount |\n|-|-|-|-|-|\n" +
		strings.Repeat("| A-1842 | Northwind Traders | Charged twice after a time-out at the bank | 2027-01-04 | 12 900,50 EUR |\n", 3))
	d.asAna().open(d.node.URL + "/artifacts/note/n").inspectAs("wide-table")
	d.use(browserScreens[3])
	d.until(`[...document.querySelectorAll("td:last-child")].filter((cell) => {
		const text = new Range();
		text.selectNodeContents(cell);
		return text.getClientRects().length === 1 && text.getBoundingClientRect().right <= innerWidth;
	}).length === 3 && !document.querySelector(".wider")`)
}
