package e2e_test

import (
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/oauth2-proxy/mockoidc"

	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// browserDesk is a server, a browser that is not signed in yet, and the agent hermes of the admin Ana.
type browserDesk struct {
	*browserTab
	site        *harness.Site
	node        *harness.Node
	ana, hermes *client.Client
}

func newBrowserDesk(t *testing.T, env ...string) *browserDesk {
	t.Helper()
	site := harness.New(t, env...)
	d := &browserDesk{browserTab: newBrowserTab(t), site: site, node: site.Serve()}
	d.ana = d.node.Client(site.Person("Ana", "--admin", "--team", "finance", "--email", "ana@example.com"))
	d.hermes = d.node.Client(site.Key("hermes", "--owner", "Ana", "--harness"))
	return d
}

func (d *browserDesk) asAna() *browserTab {
	d.t.Helper()
	return d.signIn(d.site, d.node, "Ana")
}

func (d *browserDesk) ask(request client.ReviewRequest) *client.Review {
	d.t.Helper()
	return testkit.Must(d.hermes.Ask(harness.Context(d.t), request))(d.t)
}

func (d *browserDesk) act(action client.Action, session client.SessionInfo) *client.Verdict {
	d.t.Helper()
	return testkit.Must(d.hermes.Act(harness.Context(d.t), client.ActionRequest{Action: action, Session: session}, 0))(d.t)
}

func (d *browserDesk) writeNote(body string) {
	d.t.Helper()
	testkit.Must(d.hermes.PutArtifact(harness.Context(d.t), "note", "n", client.ArtifactRequest{Title: "Notes", Body: body}))(d.t)
}

func (d *browserDesk) answered(id, choice, comment string) {
	d.t.Helper()
	if r := testkit.Must(d.hermes.Wait(harness.Context(d.t), id, nil))(d.t); r.AnswerChoice != choice || r.AnswerComment != comment || r.AnsweredBy != "Ana" {
		d.t.Errorf("the agent got %q, %q from %s", r.AnswerChoice, r.AnswerComment, r.AnsweredBy)
	}
	d.sees("by Ana")
}

func TestBrowserAnswersEachKindOfReview(t *testing.T) {
	d := newBrowserDesk(t)
	question := d.ask(client.ReviewRequest{Question: "Publish the notes?", Choices: []string{"publish", "revise"}, ChoiceNotes: map[string]string{"revise": "I rewrite them."}})
	d.open(question.URL).sees("There is no password")
	d.asAna().sees("Publish the notes?", "I rewrite them.").click("revise").click("Send back").sees("requires a comment")
	d.types("[name=comment-1]", "Shorter, please.").click("Send back")
	d.answered(question.ID, "revise", "Shorter, please.")

	clarification := d.ask(client.ReviewRequest{Kind: client.KindClarification, Question: "Which region?"})
	d.open(d.node.URL).do(chromedp.KeyEvent("j" + kb.Enter))
	d.types("[name=comment]", "eu-west-1 j/k").do(chromedp.KeyEvent(kb.Tab + kb.Enter))
	d.answered(clarification.ID, "", "eu-west-1 j/k")

	plan := d.ask(client.ReviewRequest{Kind: client.KindPlan, Plan: &client.Plan{Steps: []string{"Back up", "Migrate"}}})
	d.open(plan.URL).sees("Back up").click("Approve")
	d.answered(plan.ID, "approve", "")

	session := client.SessionInfo{ID: "s1", Workspace: "/srv/app"}
	fetch := client.Action{Kind: client.ActionShell, Command: "curl https://example.com/a"}
	command := d.act(fetch, session)
	d.open(command.URL).click("Approve and grant").click("For 1 hour").sees("A grant is live")
	if verdict := d.act(fetch, session); !verdict.Allowed() || verdict.Permit == "" {
		t.Errorf("after approval: %+v", verdict)
	}
	d.sees("used this approval")

	edit := d.act(client.Action{Kind: client.ActionEdit, Path: "/etc/motd", Current: "Hello\n", Proposed: "Goodbye\n"}, session)
	d.open(edit.URL).types("[name=comment]", "Rude.").click("Side by side").sees("Current", "Proposed", "Goodbye").do(chromedp.KeyEvent(kb.Escape))
	d.click("Deny")
	d.answered(edit.ReviewID, "deny", "Rude.")

	dee := d.node.As(d.site.Person("Dee", "--admin"))
	dee.Run("policy", "apply", d.site.File("policy.yaml", "default: deny\n"))
	d.open(d.node.URL).sees("Admin changes").click("Change the policy").sees("default: deny").click("Approve").sees("Approved by Ana")
	if got := dee.Run("policy", "show"); got != "default: deny" {
		t.Errorf("in force: %s", got)
	}
}

func TestBrowserSignsInWithOIDC(t *testing.T) {
	provider := testkit.Must(mockoidc.Run())(t)
	t.Cleanup(func() { _ = provider.Shutdown() })
	provider.QueueUser(&mockoidc.MockUser{Subject: "1", Email: "ana@example.com"})
	provider.QueueUser(&mockoidc.MockUser{Subject: "1", Email: "ana@example.com", EmailVerified: true})
	d := newBrowserDesk(t, "COUNTERSIGN_OIDC_ISSUER="+provider.Issuer(), "COUNTERSIGN_OIDC_CLIENT_ID="+provider.ClientID, "COUNTERSIGN_OIDC_CLIENT_SECRET="+provider.ClientSecret)
	question := d.ask(client.ReviewRequest{Question: "Ship it?"})
	d.open(question.URL).click("Continue with single sign-on").sees("no verified email").audit("a refused sign-in")
	d.click("Continue with single sign-on").sees("Ship it?").click("yes")
	d.answered(question.ID, "yes", "")
}

func TestBrowserSeesASlackClickLive(t *testing.T) {
	slack := slacktest.New(t)
	slack.LiftRateLimits()
	ben := slack.AddUser(slacktest.User{ID: "U0BEN", Name: "ben"})
	d := newBrowserDesk(t, slack.SocketEnv()...)
	d.site.Person("Ben", "--slack", ben.ID)
	d.asAna().types("[name=q]", "half a sear")
	d.ask(client.ReviewRequest{Question: "Ship it?"})
	d.until(`document.title.startsWith("(1) Inbox") && document.activeElement.value === "half a sear"`)

	d.click("Ship it?").types("[name=comment]", "I was about to say")
	d.ask(client.ReviewRequest{Question: "And this?"})
	d.until(`document.title.startsWith("(2)") && document.activeElement.value === "I was about to say"`)

	card := testkit.Must(slack.WaitMessage(harness.Context(t), "Ship it?"))(t)
	if err := slack.WaitSockets(harness.Context(t), 1); err != nil {
		t.Fatal(err)
	}
	if err := ben.Click(card.Screen, "no"); err != nil {
		t.Fatal(err)
	}
	d.sees("Answered by Ben", "in Slack", "Your comment was not sent")
	d.until(`!control("yes") && document.title.startsWith("(1)") && document.getElementById("unsent-text").value === "I was about to say"`).audit("answered elsewhere")
}

func TestBrowserNeverSwapsWhatIsAboutToBeApproved(t *testing.T) {
	d := newBrowserDesk(t)
	d.writeNote("First draft")
	question := d.ask(client.ReviewRequest{Question: "Publish?", LinkedType: "note", LinkedID: "n"})
	d.asAna().open(question.URL).types("[name=comment]", "Reads well")
	aim := d.locate("yes")
	d.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, aim.X, aim.Y))
	d.writeNote("Second draft\n\nwhich\n\nis\n\nlonger")
	d.sees("This review changed", "First draft")
	if now := d.locate("yes"); now != aim {
		t.Errorf("the button moved from %v to %v", aim, now)
	}
	d.click("yes").sees("Read it again", "Second draft").click("yes")
	d.answered(question.ID, "yes", "Reads well")
}

func TestBrowserSaysWhenAVerdictIsOnOtherText(t *testing.T) {
	d := newBrowserDesk(t)
	d.writeNote("First draft")
	question := d.ask(client.ReviewRequest{Question: "Publish?", LinkedType: "note", LinkedID: "n"})
	d.asAna().open(question.URL).sees("First draft")
	d.writeNote("Second draft")
	testkit.Must(d.ana.Answer(harness.Context(t), question.ID, client.Answer{Choice: "yes", Version: 2}))(t)
	if text := browserEval[string](d.sees("by Ana"), `document.body.innerText`); !strings.Contains(text, "Load it again") {
		t.Fatalf("the verdict stands beside the old text, with no warning:\n%s", text)
	}
	d.click("Load it again").sees("Second draft")
}

func TestBrowserKeepsTheSpacesInAPath(t *testing.T) {
	d := newBrowserDesk(t)
	held := d.act(client.Action{Kind: client.ActionShell, Command: "terraform apply", Cwd: "/srv/two  spaces"}, client.SessionInfo{})
	if text := browserEval[string](d.asAna().open(held.URL), `document.body.innerText`); !strings.Contains(text, "/srv/two  spaces") {
		t.Errorf("the page shows another directory:\n%s", text)
	}
}

func TestBrowserMovesNoButtonUnderThePointer(t *testing.T) {
	d := newBrowserDesk(t)
	held := d.act(client.Action{Kind: client.ActionShell, Command: "terraform apply"}, client.SessionInfo{})
	aim := d.asAna().open(held.URL).locate("Deny")
	d.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, aim.X, aim.Y))
	reason := strings.Repeat("A reason of several lines pushes the choices down. ", 8)
	d.node.As(d.site.Run("person", "token", "Ana")).Run("policy", "apply", d.site.File("policy.yaml", "default: ask\nrules: [{name: wordy, match: {kind: shell}, effect: ask, reason: "+reason+"}]"))
	d.ask(client.ReviewRequest{Question: "Has the page caught up?"})
	if now := d.until(`document.title.startsWith("(2)")`).locate("Deny"); now != aim {
		t.Errorf("the button moved from %v to %v", aim, now)
	}
	d.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, 1, 1))
	if now := d.sees("pushes the choices down").locate("Deny"); now == aim {
		t.Error("the new reason took no room, so this proves nothing")
	}
}

func TestBrowserLosesNoClickToALiveUpdate(t *testing.T) {
	d := newBrowserDesk(t)
	aim := d.asAna().locate("Decided")
	d.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMousePressed, aim.X, aim.Y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	d.ask(client.ReviewRequest{Question: "Has the page caught up?"})
	d.sees("Has the page caught up?")
	d.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseReleased, aim.X, aim.Y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	d.until(`location.pathname === "/decided"`)
}

func TestBrowserRidesOutARestartAndNoticesASignOut(t *testing.T) {
	d := newBrowserDesk(t)
	d.asAna()
	d.node.Kill()
	d.sees("Can't reach the server")
	d.node.Start()
	d.ask(client.ReviewRequest{Question: "Still there?"})
	d.sees("Still there?").until(`document.getElementById("offline").hidden`)
	d.site.Run("person", "sign-out", "Ana")
	d.sees("You were signed out")
}

func TestDisablingTheWebLeavesNoPage(t *testing.T) {
	node := harness.New(t, "COUNTERSIGN_DISABLE=web").Serve()
	response, err := http.DefaultClient.Do(testkit.Must(http.NewRequestWithContext(harness.Context(t), http.MethodGet, node.URL+"/signin", nil))(t))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusForbidden {
		t.Errorf("status %d", response.StatusCode)
	}
}

func TestBrowserPlaysTheDemo(t *testing.T) {
	b, scratch := newBrowserTab(t), t.TempDir()
	// Settings that would stop a real server show that the demo reads none.
	demo := harness.New(t, "COUNTERSIGN_SLACK_BOT_TOKEN=unusable", "TMPDIR="+scratch).Command("demo")
	var output harness.Output
	demo.Stdout, demo.Stderr = &output, &output
	if err := demo.Start(); err != nil {
		t.Fatal(err)
	}
	prints := func(pattern string) []string {
		t.Helper()
		return testkit.Must(output.Await(harness.Context(t), pattern))(t)
	}
	link := prints(`(?s)(http\S+/signin/\S+).*waits for your answers`)[1]
	b.open(link).click("Sign in").until(`document.title.startsWith("(4)")`)

	b.click("Stop the double charges").click("Submit feedback").types("[name=comment-1]", "Tell support first.").click("Send back").sees("You sent back")
	prints(`(?s)answer_comment="Tell support first\.".*revised`)
	b.click("Inbox").until(`document.title.startsWith("(4) Inbox")`).audit("the demo's inbox")
	b.picture("demo-inbox", 0, 860, 1.5)
	b.click("Stop the double charges").sees("As you asked: Tell support first.").click("Approve").sees("You approved")
	b.click("Inbox").click("38 customers").click("Refund all now").sees("You answered")
	prints(`answer_choice="Refund all now".*answered_by="Sam"`)
	b.click("Inbox").click("Change the production cluster").sees("kubectl scale").click("Approve").sees("You approved")
	prints(`command +decision=allow .*permit=`)
	b.click("Inbox").click("Edit /srv/billing/charge.go").click("Deny").sees("You denied", "That was the last one.")
	prints(`(?s)edit +decision=deny .*denied by Sam.*press Ctrl-C`)

	if err := demo.Process.Signal(syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	if err := demo.Wait(); err != nil {
		t.Errorf("%v: %s", err, &output)
	}
	if left := testkit.Must(os.ReadDir(scratch))(t); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
