package e2e_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const (
	browserHostile = `"></textarea><blink><img src=x onerror=injected=1><script>injected=1</script>` + "\u202E"
	browserPolicy  = `default: ask
rules:
  - {name: reads, match: {read_only: true}, effect: allow}
  - {name: no-wipes, match: {kind: shell, command: "mkfs*"}, effect: deny}
  - {name: installs, match: {kind: shell, command: "npm install *"}, effect: ask}
  - {name: big-refunds, match: {kind: http, host: api.example.com}, effect: ask, approvers: {team: finance, count: 2}, expires: 4h}
`
)

// browserPages maps the name of a page to its address.
type browserPages map[string]string

func (pages browserPages) addEveryday(d *browserDesk) {
	t, ctx := d.t, harness.Context(d.t)
	session := client.SessionInfo{ID: "s1", Turn: "3", Device: "laptop", Workspace: "/srv/app", Intent: "Refund the duplicate charges.", OSUser: "ana", StartedAs: "claude --continue"}
	shell := func(command string) client.Action {
		return client.Action{Kind: client.ActionShell, Command: command, Cwd: "/srv/app"}
	}
	answer := func(by *client.Client, id string, a client.Answer) { testkit.Must(by.Answer(ctx, id, a))(t) }
	for i := range 5 {
		answer(d.ana, d.act(shell(fmt.Sprint("npm install left-pad@", i)), session).ReviewID, client.Answer{Choice: "approve"})
	}
	granted := d.act(shell("curl https://status.example.com"), session)
	answer(d.ana, granted.ReviewID, client.Answer{Choice: "approve", Comment: "It only reads.", Grant: "1h"})
	standing, released := d.act(shell("tracker list --open"), session), d.act(shell("tracker show 41"), session)
	answer(d.ana, standing.ReviewID, client.Answer{Choice: "approve", Grant: client.GrantAlways, Scope: client.ScopeWide})
	d.act(shell("git status"), session)
	if err := d.hermes.ReportCall(ctx, client.CallReport{Session: session, Action: shell("git status"), Outcome: client.CallOK}); err != nil {
		t.Fatal(err)
	}
	d.act(shell("mkfs /dev/sda"), session)
	refund := d.act(client.Action{
		Kind: client.ActionHTTP, Method: "POST", URL: "https://api.example.com/v1/refunds", Body: `{"charge": "ch_1842", "amount": 42000}`,
		Headers: map[string]string{"Authorization": "Bearer abcdef", "Content-Type": "application/json"}, Explanation: "The customer was charged twice.",
	}, session)
	answer(d.node.Client(d.site.Person("Ben", "--team", "finance")), refund.ReviewID, client.Answer{Choice: "approve", Comment: "It matches the ledger."})
	d.act(shell("npm install zod"), session)

	plan := client.ReviewRequest{Kind: client.KindPlan, Question: "Move the queue to PostgreSQL", Session: session, Plan: &client.Plan{
		Targets: []string{"queue/", "deploy/app.yaml"}, Steps: []string{"Create the table.", "Switch the workers."}, Validation: "The load test passes.", Rollout: "One region first.", Rollback: "Switch back.",
	}}
	plan.Revises = d.ask(plan).ID
	answer(d.ana, plan.Revises, client.Answer{Choice: "feedback", Comment: "Drain the old queue first."})
	plan.Plan.Steps = slices.Insert(plan.Plan.Steps, 1, "Drain the old queue.")
	testkit.Must(d.hermes.PutArtifact(ctx, "note", "release", client.ArtifactRequest{
		Title: "Release notes for 4.2", URL: "https://wiki.example.com/4.2", Body: "# What is new\n\n- **Faster** exports\n- A `--dry-run` flag\n\n| Plan | Limit |\n|-|-|\n| Free | 10 |\n",
	}))(t)
	testkit.Must(d.hermes.Notify(ctx, client.NotificationRequest{Title: "The nightly build is green", Body: "All 412 tests passed.", Level: "success", Session: session}))(t)
	question := client.ReviewRequest{
		Question: "Publish the release notes?", Context: "The release went out an hour ago.", Choices: []string{"Approve", "Hold", "Revise"}, LinkedType: "note", LinkedID: "release",
		ChoiceNotes: map[string]string{"Approve": "They go to 12,000 subscribers.", "Hold": "Nothing is sent.", "Revise": "I rewrite them."},
	}
	answered := d.ask(question)
	answer(d.ana, answered.ID, client.Answer{Choice: "Hold", Comment: "Wait for Monday."})
	maps.Copy(pages, browserPages{
		"standing": standing.URL, "released": released.URL, "wide-offer": d.act(shell("ledger sync --all"), session).URL,
		"granted": granted.URL, "quorum": refund.URL, "plan": d.ask(plan).URL, "question": d.ask(question).URL, "answered": answered.URL,
		"command": d.act(shell("npm install pg"), session).URL, "boundary": d.act(shell("rm -rf /var/data"), session).URL,
		"clarification": d.ask(client.ReviewRequest{Kind: client.KindClarification, Question: "في أي منطقة أنشئ قاعدة البيانات؟"}).URL,
		"session":       d.node.URL + "/sessions/s1?agent=hermes", "artifact": d.node.URL + "/artifacts/note/release",
	})
}

// browserFill is hostile text of an exact length, with words and then a long run that has no place to break.
func browserFill(length int) string {
	return string([]rune(browserHostile + strings.Repeat(" words that wrap", length/32) + strings.Repeat("W", length))[:length])
}

func (pages browserPages) addLargest(d *browserDesk) {
	t, ctx := d.t, harness.Context(d.t)
	session := client.SessionInfo{
		ID: browserFill(200), Turn: browserFill(200), Device: browserFill(200), OSUser: browserFill(200),
		Workspace: "/" + browserFill(4000), StartedAs: browserFill(2000), Intent: browserFill(32000),
	}
	question := client.ReviewRequest{Question: browserFill(2000), Context: browserFill(2000), ChoiceNotes: map[string]string{}}
	for i := range 10 {
		label := fmt.Sprint(i, browserFill(119))
		question.Choices, question.ChoiceNotes[label] = append(question.Choices, label), browserFill(200)
	}
	var before, after strings.Builder
	for i := range 2500 {
		fmt.Fprintf(&before, "\tlimits[%d] = retry(3, time.Second)\n", i)
		fmt.Fprintf(&after, "\tlimits[%d] = retry(5, time.Second)\n", i)
	}
	diff := d.act(client.Action{Kind: client.ActionEdit, Path: "/" + browserFill(300), Current: before.String(), Proposed: browserFill(400) + after.String()}, client.SessionInfo{})
	testkit.Must(d.hermes.PutArtifact(ctx, "document", "large", client.ArtifactRequest{Title: browserFill(200), Body: strings.Repeat(browserFill(998)+"\n\n", 200)}))(t)
	testkit.Must(d.hermes.Notify(ctx, client.NotificationRequest{Title: browserFill(200), Body: browserFill(10000), Level: "error"}))(t)
	maps.Copy(pages, browserPages{
		"largest-question": d.ask(question).URL, "largest-diff": diff.URL, "largest-diff-split": diff.URL + "/diff", "largest-artifact": d.node.URL + "/artifacts/document/large",
		"largest-session": d.node.URL + "/sessions/" + url.PathEscape(session.ID),
		"largest-plan": d.ask(client.ReviewRequest{Kind: client.KindPlan, Plan: &client.Plan{
			Targets: slices.Repeat([]string{browserFill(90)}, 10), Steps: slices.Repeat([]string{browserFill(480)}, 200), Validation: browserHostile, Rollout: browserHostile, Rollback: browserHostile,
		}}).URL,
		"largest-tool": d.act(client.Action{
			Kind: client.ActionTool, Tool: browserFill(200), Server: browserHostile, Explanation: browserFill(5000), Input: json.RawMessage(`{"text":` + browserQuote(browserFill(500_000)) + `}`),
		}, session).URL,
	})
}

func (d *browserDesk) inspect(pages browserPages) {
	for _, name := range slices.Sorted(maps.Keys(pages)) {
		d.open(pages[name]).inspectAs(name)
	}
}

func (b *browserTab) inspectAs(name string) {
	const pictureHeight = 2200
	// Bulky text stays folded. All else is unfolded, so that it is checked too.
	browserEval[bool](b, `document.querySelectorAll(".unfold, li:first-child > details").forEach((e) => e.open = true); true`)
	for i, screen := range browserScreens {
		label := name + "-" + screen.name + "-" + screen.scheme
		// The first two screens cover both widths and both colour schemes.
		if i < 2 {
			b.use(screen)
			b.audit(label)
		}
		if *screenshotDir == "" {
			continue
		}
		b.use(screen)
		b.picture(label, 0, pictureHeight, 1)
		if top := browserEval[float64](b, `document.getElementById("decision")?.offsetTop ?? 0`); top > pictureHeight/2 {
			b.picture(label+"-decision", top, pictureHeight, 1)
		}
	}
}

func TestBrowserPagesAreAccessibleAndHoldHostileText(t *testing.T) {
	slack := slacktest.New(t)
	slack.AddChannel(slacktest.Conversation{ID: slacktest.Channel, Name: "reviews", BotOutside: true})
	d := newBrowserDesk(t, slack.SocketEnv()...)
	home := d.node.URL
	d.inspect(browserPages{"signin": home + "/signin", "link": d.site.With("COUNTERSIGN_PUBLIC_URL="+home).Run("person", "link", "Ana"), "missing": home + "/nowhere"})
	d.asAna()
	d.inspect(browserPages{"empty": home})

	d.site.Person("Cy", "--team", "finance")
	ana := d.node.As(d.site.Run("person", "token", "Ana"))
	ana.Run("policy", "apply", d.site.File("policy.yaml", browserPolicy))
	pages := browserPages{"inbox": home + "/?tab=everyone"}
	for _, path := range []string{"decided", "activity", "notifications", "artifacts", "insights", "account", "settings", "settings/people", "grants", "budgets", "pauses", "settings/policy", "settings/policy/2", "settings/surfaces"} {
		pages[strings.ReplaceAll(path, "/", "-")] = home + "/" + path
	}
	pages.addEveryday(d)
	d.node.As(d.site.Person("Dee", "--admin")).Run("policy", "apply", d.site.File("next.yaml", strings.Replace(browserPolicy, `*"}, effect: ask`, `*"}, effect: allow`, 1)))
	pages["admin-change"] = testkit.Must(d.ana.Reviews(harness.Context(t), client.ReviewFilter{}))(t).Items[0].URL
	pages["rule-test"] = testkit.Must(d.ana.TestRule(harness.Context(t), "big-refunds"))(t).URL
	d.inspect(pages)
	d.open(pages["settings"]).types("[name=agent]", "atlas").click("Create key").sees("shown only once").inspectAs("new-key")
	d.open(pages["settings-policy"]).types("#source", "# A comment\r").click("Dry run").sees("Nothing has changed yet").inspectAs("dry-run")

	largest := browserPages{"largest-inbox": home, "largest-activity": pages["activity"], "largest-notifications": pages["notifications"], "largest-artifacts": pages["artifacts"]}
	largest.addLargest(d)
	d.inspect(largest)
	d.open(largest["largest-question"]).sees(`<script>injected=1</script>\u202E`)
	d.open(largest["largest-diff"]).until(`document.querySelector(".scroll:not(.more) .diff").rows.length > 5000`)
}

func TestBrowserAuditFindsFaultsAndTheCSPBlocksInlineScript(t *testing.T) {
	b := newBrowserTab(t).open(harness.New(t).Serve().URL)
	browserEval[bool](b, `{
		document.querySelector("main").insertAdjacentHTML("beforeend", "<blink></blink><input><canvas width=5000></canvas>");
		document.querySelector("h1").style.color = "#eee";
		document.body.append(Object.assign(document.createElement("script"), {text: "window.ran = true"}));
		true;
	}`)
	faults := strings.Join(b.until(`problems.length && !window.ran`).faults(), "\n")
	for _, want := range []string{"script-src", "sideways", "became markup", "color-contrast", "label"} {
		if !strings.Contains(faults, want) {
			t.Errorf("no %s in:\n%s", want, faults)
		}
	}
}
