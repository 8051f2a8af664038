package stories

import (
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/web"
	"github.com/countersign-bot/countersign/adapters/webhook"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestMain(m *testing.M) { harness.Main(m) }

// proposal is what an agent sends: an action, or else a request.
type proposal struct {
	action.Action
	review.Request
	agent string
	// note is the linked note, if there is one.
	note review.ArtifactContent
}

// A binding is a field that a permit or an answer is bound to. Changing it changes what matches shows.
type binding struct {
	field  string
	change func(*proposal)
	shows  string
}

type boundKind struct {
	base     proposal
	bindings []binding
}

func upload(b action.LargeBody) action.Action {
	b.SHA256 += "0123"
	return action.Action{Kind: action.HTTP, Method: "PUT", URL: "https://api.example/a", LargeBody: &b}
}

func boundKinds() []boundKind {
	text := "1\n2\n3\n4\n5\n6\n"
	found := []action.Finding{{Path: "/srv/app/a", File: "/srv/CHANGED"}}
	const changed, fingerprint = "CHANGED", `Fingerprint(, with its secrets| of the file now) *[0-9a-f]{8}`
	return []boundKind{
		{proposal{Action: shell("deploy --password hunter2hunter2")}, []binding{
			{"agent", func(p *proposal) { p.agent = "athena" }, "athena"},
			{"Device", func(p *proposal) { p.Session.Device = "prod-db-1" }, "prod-db-1"},
			{"Workspace", func(p *proposal) { p.Session.Workspace = "/CHANGED" }, changed},
			{"Subagent", func(p *proposal) { p.Session.Subagent = changed }, changed},
			{"Command", func(p *proposal) { p.Command += " CHANGED" }, changed},
			{"a secret", func(p *proposal) { p.Command += "3" }, fingerprint},
			{"Cwd", func(p *proposal) { p.Cwd = "/CHANGED" }, changed},
			{"TargetVersion", func(p *proposal) { p.TargetVersion = changed }, changed},
			{"Needs", func(p *proposal) { p.Needs = []string{"network:changed.example"} }, `changed\.example`},
			{"Explanation", func(p *proposal) { p.Explanation = changed }, changed},
			{"Links", func(p *proposal) { p.Disk = &action.Disk{Links: found} }, "leads to /srv/CHANGED"},
			{"Aliases", func(p *proposal) { p.Disk = &action.Disk{Aliases: found} }, "is also /srv/CHANGED"},
			{"Reached", func(p *proposal) { p.Disk = &action.Disk{Reached: found} }, "reaches /srv/CHANGED"},
			{"Checkouts", func(p *proposal) { p.Disk = &action.Disk{Checkouts: []string{"/CHANGED"}} }, changed},
			{"Unfinished", func(p *proposal) { p.Disk = &action.Disk{Unfinished: true} }, "could not check all"},
			{"BoundFiles", func(p *proposal) {
				p.BoundFiles = []action.BoundFile{{Path: "tfplan", State: action.FileHashed, Size: 7, SHA256: strings.Repeat("ab", 32)}}
			}, `(?s)tfplan.*7 bytes, SHA-256 (ab){32}`},
		}},
		{proposal{Action: action.Action{Kind: action.HTTP, Method: "POST", URL: "https://api.example/a", Body: "abcd"}}, []binding{
			{"Method", func(p *proposal) { p.Method = "PATCH" }, "PATCH"},
			{"URL", func(p *proposal) { p.URL += "?CHANGED" }, changed},
			{"Headers", func(p *proposal) { p.Headers = map[string]string{"X-Role": changed} }, changed},
			{"Body", func(p *proposal) { p.Body = changed }, changed},
			{"BodyEncoding", func(p *proposal) { p.BodyEncoding = "base64" }, "base64"},
			{"ExactBody", func(p *proposal) { p.ExactBody = true }, "byte for byte"},
			{"Credentials", func(p *proposal) { p.Credentials = []string{"github"} }, "github, added by the gate"},
			{"WebSocket", func(p *proposal) { p.WebSocket = true }, "afterwards is not reviewed"},
		}},
		{proposal{Action: upload(action.LargeBody{Size: 5 << 20})}, []binding{
			{"LargeBody", func(p *proposal) { p.Action = upload(action.LargeBody{Size: 7654321}) }, "7654321 bytes"},
			{"a body's hash", func(p *proposal) { p.Action = upload(action.LargeBody{SHA256: "c4a9ed"}) }, "c4a9ed"},
			{"a body's start", func(p *proposal) { p.Action = upload(action.LargeBody{Start: changed}) }, changed},
			{"a body's risks", func(p *proposal) { p.Action = upload(action.LargeBody{Risks: []action.Risk{action.RiskPrivateData}}) }, "holds a secret"},
		}},
		{proposal{Action: action.Action{Kind: action.Tool, Tool: "query", Server: "db"}}, []binding{
			{"Tool", func(p *proposal) { p.Tool = changed }, changed},
			{"Server", func(p *proposal) { p.Server = changed }, changed},
			{"Input", func(p *proposal) { p.Input = []byte(`{"q": "a > 5 AND b \u003c> 2"}`) }, "a > 5 AND b <> 2"},
			{"ReadOnlyHint", func(p *proposal) { p.ReadOnlyHint = true }, "read-only"},
			{"Kind", func(p *proposal) { p.Action = shell("query") }, "run a command"},
		}},
		{proposal{Action: action.Action{Kind: action.Tool, Tool: "query", Server: "db", Method: "POST", URL: "https://db.example/mcp"}}, []binding{
			{"Params", func(p *proposal) { p.Params = []byte(`{"_meta": {"role": "CHANGED"}}`) }, changed},
			{"a server's address", func(p *proposal) { p.URL += "?CHANGED" }, changed},
			{"a call's headers", func(p *proposal) { p.Headers = map[string]string{"X-Role": changed} }, changed},
		}},
		{proposal{Action: action.Action{Kind: action.Edit, Path: "/srv/app/a", Current: text + "old\n", Proposed: text + "new\n"}}, []binding{
			{"Path", func(p *proposal) { p.Path = "/CHANGED" }, changed},
			{"Current", func(p *proposal) { p.Current = text + changed }, changed},
			{"Proposed", func(p *proposal) { p.Proposed = text + changed }, changed},
			{"text beyond the diff", func(p *proposal) { p.Current, p.Proposed = "0"+p.Current, "0"+p.Proposed }, fingerprint},
			{"CurrentProperties", func(p *proposal) { p.CurrentProperties = map[string]string{"mode": changed} }, changed},
			{"ProposedProperties", func(p *proposal) { p.ProposedProperties = map[string]string{"mode": changed} }, changed},
		}},
		{proposal{Request: review.Request{Question: "Go?", LinkedType: "note", LinkedID: "n"}, note: review.ArtifactContent{Title: "Notes"}}, []binding{
			{"Question", func(p *proposal) { p.Question = changed }, changed},
			{"Context", func(p *proposal) { p.Context = changed }, changed},
			{"Label", func(p *proposal) {
				p.Choices, p.ChoiceNotes = []string{"yes", changed}, map[string]string{"yes": "Go."}
			}, changed},
			{"Note", func(p *proposal) { p.ChoiceNotes = map[string]string{"yes": changed} }, changed},
			{"Preview", func(p *proposal) { p.ChoicePreviews = map[string]string{"yes": changed} }, changed},
			{"Team", func(p *proposal) { p.Team = "editors" }, "editors"},
			{"a question's device", func(p *proposal) { p.Session.Device = "prod-db-1" }, "prod-db-1"},
			{"LinkedID", func(p *proposal) { p.LinkedID = changed }, changed},
			{"the note's version", func(p *proposal) { p.note.Body = "More." }, `version \d of the note`},
			{"the note's text", func(p *proposal) { p.note.Body = changed }, changed},
			{"the note's title", func(p *proposal) { p.note.Title = changed }, changed},
			{"the note's address", func(p *proposal) { p.note.URL = "https://docs.example/CHANGED" }, changed},
		}},
		{proposal{Request: review.Request{Kind: review.KindPlan, Plan: &review.Plan{Steps: []string{"a"}}}}, []binding{
			{"Targets", func(p *proposal) { p.Plan = &review.Plan{Steps: []string{"a"}, Targets: []string{changed}} }, changed},
			{"Steps", func(p *proposal) { p.Plan = &review.Plan{Steps: []string{changed}} }, changed},
			{"Validation", func(p *proposal) { p.Plan = &review.Plan{Steps: []string{"a"}, Validation: changed} }, changed},
			{"Rollout", func(p *proposal) { p.Plan = &review.Plan{Steps: []string{"a"}, Rollout: changed} }, changed},
			{"Rollback", func(p *proposal) { p.Plan = &review.Plan{Steps: []string{"a"}, Rollback: changed} }, changed},
			{"Markdown", func(p *proposal) { p.Plan = &review.Plan{Markdown: "# CHANGED"} }, changed},
		}},
	}
}

func TestNoFieldOfAnActionOrAPlanIsLeftUntried(t *testing.T) {
	tried := []string{"Disk"} // Its own fields are tried.
	for _, kind := range boundKinds() {
		for _, b := range kind.bindings {
			tried = append(tried, b.field)
		}
	}
	for _, whole := range []reflect.Type{reflect.TypeFor[action.Action](), reflect.TypeFor[action.Disk](), reflect.TypeFor[review.Plan]()} {
		for field := range whole.Fields() {
			if !slices.Contains(tried, field.Name) {
				t.Errorf("%s.%s has no binding: show it on the sheet, and add one", whole, field.Name)
			}
		}
	}
}

func TestEverySurfaceChangesWithEachBoundField(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) driver{"Slack": slackOverHTTP, "Discord": discordOverHTTP} {
		for _, kind := range boundKinds() {
			t.Run(name+"/"+kind.bindings[0].field, func(t *testing.T) {
				t.Parallel()
				w := newWatchedWorld(t, start(t))
				kind.base.Session = session()
				before, hash := w.surfaces(kind.base)
				for _, b := range kind.bindings {
					p := kind.base
					b.change(&p)
					after, otherHash := w.surfaces(p)
					for surface, text := range after {
						shows := regexp.MustCompile(b.shows)
						if now := shows.FindString(text); now == "" || now == shows.FindString(before[surface]) {
							t.Errorf("%s: %s does not show the change:\n%s", b.field, surface, text)
						}
					}
					if hash == otherHash {
						t.Errorf("%s: the vote's hash does not cover it", b.field)
					}
				}
			})
		}
	}
}

func TestEverySurfaceTakesTheMostBoundFiles(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) driver{"Slack": slackOverHTTP, "Discord": discordOverHTTP} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := proposal{Action: shell("deploy")}
			p.Session = session()
			for i := range action.MaxBoundFiles {
				f := action.BoundFile{Path: strings.Repeat("*", i+1), State: action.FileHashed, SHA256: strings.Repeat("ab", 32)}
				if i < 3 {
					f.Path, f.RealPath = "first\n"+strings.Repeat("<&>/", 1000), strings.Repeat("`", 4000)
				}
				p.BoundFiles = append(p.BoundFiles, f)
			}
			shown, _ := newWatchedWorld(t, start(t)).surfaces(p)
			for surface, text := range shown {
				if !strings.Contains(text, `first\n`) && !strings.Contains(text, "To go ahead, read the full view") {
					t.Errorf("%s shows:\n%.2000s", surface, text)
				}
			}
		})
	}
}

func TestListsNameTheDeviceOfAnAction(t *testing.T) {
	t.Parallel()
	w := newWatchedWorld(t, slackOverHTTP(t))
	from := session()
	from.Device = "prod-db-1"
	testkit.Must(w.kit.Submit(t.Context(), w.hermes.Actor, review.ActionRequest{Action: shell("rm -rf data"), Session: from}))(t)
	w.says(w.terminal.Run("inbox"), "hermes on prod-db-1")
	w.says(w.read(w.browser.Get(w.kit.URLs().Review("")+"../")), "on <bdi>prod-db-1")
	w.says(w.private(w.command(w.ada.id, "")).text, "wants to run a command on prod-db-1")
}

// A watchedWorld also has Ada at the page and at a command line.
type watchedWorld struct {
	*world
	browser  *http.Client
	terminal *harness.Site
	agents   map[string]testkit.Caller
}

func newWatchedWorld(t *testing.T, d driver) watchedWorld {
	pages := httptest.NewUnstartedServer(nil)
	w := watchedWorld{world: newWorld(t, d, func(c *review.Config) { c.PublicURL = "http://" + pages.Listener.Addr().String() })}
	w.kit.UsePolicy(askAlways + "rules: [{name: sockets, match: {websocket: true}, effect: ask}]")
	w.register(identity.Person{Name: "Ben", Teams: []string{"editors"}})
	w.agents = map[string]testkit.Caller{"": w.hermes, "athena": w.kit.Agent("athena", "Ada")}

	pages.Config.Handler = testkit.Must(web.New(web.Options{Engine: w.kit.Engine, Feed: w.kit.Feed}))(t)
	pages.Start()
	t.Cleanup(pages.Close)
	w.browser = &http.Client{Jar: testkit.Must(cookiejar.New(nil))(t)}
	w.read(w.browser.PostForm(testkit.Must(w.kit.IssueLink(t.Context(), identity.Operator(), "Ada"))(t), nil))

	api := httptest.NewServer(webhook.New(webhook.Config{Engine: w.kit.Engine, Feed: w.kit.Feed}))
	t.Cleanup(api.Close)
	w.terminal = harness.New(t, "COUNTERSIGN_URL="+api.URL, "COUNTERSIGN_TOKEN="+w.ada.Bearer)
	return w
}

func (w watchedWorld) read(reply *http.Response, err error) string {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
	defer func() { _ = reply.Body.Close() }()
	return string(testkit.Must(io.ReadAll(reply.Body))(w))
}

// surfaces sends a proposal, and returns what each surface shows of it while it waits, and the hash that a vote would carry.
func (w watchedWorld) surfaces(p proposal) (shown map[string]string, hash string) {
	w.Helper()
	ctx, agent := w.Context(), w.agents[p.agent].Actor
	if p.note.Title != "" {
		testkit.Must(w.kit.PutArtifact(ctx, agent, "note", "n", p.note))(w)
	}
	if p.LargeBody != nil || p.Credentials != nil || p.WebSocket {
		agent.Via = identity.ViaGate
	}
	var id string
	if p.Action.Kind == "" {
		id = w.ask(p.Request).ID
	} else {
		id = testkit.Must(w.kit.Submit(ctx, agent, review.ActionRequest{Action: p.Action, Session: p.Session}))(w).ReviewID
	}
	cards := w.channel()
	// What stands beside the review is about other ones.
	page, _, _ := strings.Cut(w.read(w.browser.Get(w.kit.URLs().Review(id))), "<aside")
	_, page, _ = strings.Cut(page, "<h1")
	shown = map[string]string{
		"the card": cards[len(cards)-1].text, "the command line": w.terminal.Run("get", id),
		"the page": html.UnescapeString(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(page, "")),
	}
	return shown, testkit.Must(w.kit.Withdraw(ctx, agent, id))(w).Shown()
}

func TestEverySurfaceWarnsOfALookAlikeName(t *testing.T) {
	t.Parallel()
	w := newWatchedWorld(t, discordOverHTTP(t))
	for device, warns := range map[string]bool{"l\u0430ptop": true, "ноутбук-mac": false, "büro-1": false} {
		shown, _ := w.surfaces(proposal{Action: shell("make"), Request: review.Request{Session: review.SessionInfo{Device: device}}})
		for surface, text := range shown {
			if strings.Contains(text, "Device: one word mixes letters") != warns {
				t.Errorf("%s: %s shows\n%s", device, surface, text)
			}
		}
	}
}

func TestApproveAllShowsEachActionsWarnings(t *testing.T) {
	t.Parallel()
	w := newWatchedWorld(t, slackOverHTTP(t))
	refused := w.try(shell("mkdir refused"), review.Pending).ReviewID
	testkit.Must(w.kit.Answer(t.Context(), w.ada.Actor, refused, review.Ballot{Choice: review.ChoiceDeny}))(t)
	w.try(shell("mkdir refused"), review.Deny)
	w.kit.Clock.Advance(24 * time.Hour)
	w.try(shell("mkdir refused"), review.Pending)
	id := w.try(shell("mkdir plain"), review.Pending).ReviewID

	const warning = "A person refused or changed this very action before."
	w.says(w.private(w.press(w.ada.id, w.cardWith("mkdir plain"), "Approve all for this turn")).text, warning)
	w.says(w.read(w.browser.Get(w.kit.URLs().Review(id))), warning)
	w.says(w.terminal.Try("answer", id, "approve", "--all").Stderr, warning)
}

func TestAVoidApprovalIsVoidInEveryList(t *testing.T) {
	t.Parallel()
	w := newWatchedWorld(t, slackOverHTTP(t))
	cy := w.register(identity.Person{Name: "Cy", Teams: []string{"editors"}})
	w.kit.UsePolicy("rules: [{name: all, match: {kind: shell}, effect: ask, approvers: {team: editors}}]")
	id := w.try(shell("make"), review.Pending).ReviewID
	testkit.Must(w.kit.Answer(t.Context(), cy.Actor, id, review.Ballot{Choice: review.ChoiceApprove}))(t)
	testkit.Must(w.kit.EditPerson(t.Context(), identity.Operator(), "Cy", identity.PersonEdit{Teams: &[]string{}}))(t)

	w.says(w.card().text, "Approval void", "Cy gave an approval that is now void")
	w.says(w.read(w.browser.Get(w.kit.URLs().Review(id))), "<h2>Approval void</h2>")
	w.says(w.read(w.browser.Get(w.kit.URLs().Review("")+"../decided")), "Approval void")
	w.says(w.terminal.Run("inbox", "--decided"), "approval void")
	w.says(w.terminal.Run("inbox", "--decided", "--search", "nothing like it"), "Nothing matches")
	if waited := w.terminal.Try("get", id, "--wait"); waited.Code == 0 || !strings.Contains(waited.Stderr, "is void") {
		t.Errorf("waiting for it gave %+v", waited)
	}
}

func TestTheLongestFactsAreAllOnOfferBeforeApproval(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) driver{"Slack": slackOverHTTP, "Discord": discordOverHTTP} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, start(t))
			w.kit.UsePolicy(askAlways)
			long := func(repeats int, end string) string { return strings.Repeat("`<&*_", repeats) + end }
			a := shell("make")
			a.Cwd, a.TargetVersion, a.Disk = "/"+long(800, "folder"), long(30, "version"), &action.Disk{Unfinished: true}
			for range 20 {
				a.Disk.Links = append(a.Disk.Links, action.Finding{Path: "/" + long(20, "link"), File: "/" + long(20, "file")})
			}
			from := review.SessionInfo{ID: "s", Device: long(38, "device"), Workspace: "/" + long(800, "workspace"), Subagent: long(38, "helper")}
			id := testkit.Must(w.kit.Submit(t.Context(), w.hermes.Actor, review.ActionRequest{Action: a, Session: from}))(t).ReviewID

			cards := w.channel()
			w.says(textOf(cards), from.Device, from.Subagent, "This card leaves out")
			pages, last := w.readThrough(w.ada.id, w.private(w.press(w.ada.id, cards[len(cards)-1], "Read it all first")))
			w.undecided(id)
			w.says(textOf(pages), "_folder", "_version", "_device", "_workspace", "_helper", "could not check all")
			w.press(w.ada.id, last, "Approve")
			w.answered(id, "Ada", "approve", "")
		})
	}
}
