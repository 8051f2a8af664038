package stories

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/storage"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// Outsiders take every route and surface in two offices, of which one has private work. They have to be told the very same in both.
func TestAnOutsiderFindsNoTraceOfPrivateWork(t *testing.T) {
	t.Parallel()
	for name, on := range map[string]struct {
		chat     func(*testing.T) driver
		database func(testing.TB) storage.Config
	}{"Slack on SQLite": {slackOverHTTP, storagetest.SQLite}, "Discord on PostgreSQL": {discordOverHTTP, storagetest.Postgres}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			with, without := newOffice(t, on.chat(t), on.database(t)), newOffice(t, on.chat(t), on.database(t))
			with.publicWorkBefore()
			with.hearsNothing(with.privateWork)
			with.publicWorkAfter()
			with.findHidden()
			without.publicWorkBefore()
			without.hearsNothing(nil)
			without.publicWorkAfter()
			without.hidden = with.hidden

			with.insidersSeeIt(with.insiderSteps())
			without.insiderSteps() // Signing in is on record.
			told, control := with.walk(), without.walk()
			if len(told) != len(control) {
				t.Errorf("the walk took %d steps with private work, and %d without", len(told), len(control))
			}
			for i, s := range told[:min(len(told), len(control))] {
				if s != control[i] || strings.Contains(s.reply, secret) {
					t.Errorf("%s\n%s", s.request, firstDifference(s.reply, control[i].reply))
				}
			}
			t.Logf("compared %d replies", len(told))
			with.recordKeepsIt()
		})
	}
}

// A step is one request, and all that came back.
type step struct{ request, reply string }

// A walker is one caller, with whatever ways in they have.
type walker struct {
	*office
	name, bearer, chatID string
	// browser is signed in, for a person.
	browser *http.Client
	steps   []step
}

func (o *office) walker(p person) *walker {
	w := &walker{office: o, name: p.Name(), bearer: p.Bearer, chatID: p.id, browser: &http.Client{}}
	if p.Person != nil {
		w.browser.Jar = testkit.Must(cookiejar.New(nil))(o)
		w.send("POST", strings.TrimPrefix(testkit.Must(o.kit.IssueLink(o.Context(), identity.Operator(), w.name))(o), o.url), "", "")
	}
	return w
}

func (o *office) walk() (steps []step) {
	visitor := &walker{office: o, name: "a visitor", chatID: o.visitorID, browser: &http.Client{}}
	walkers := []*walker{visitor, o.walker(person{Caller: o.athena}), o.walker(o.olga), o.walker(o.abe)}
	for _, w := range walkers {
		w.readsEverything()
		w.useChat()
		o.settle(moment)
	}
	// An admin needs nobody to make a key for the agent that did the private work.
	made := testkit.Must(o.kit.CreateKey(o.Context(), o.abe.Actor, identity.KeySpec{Agent: "hermes", Replace: true}))(o)
	adminsKey := &walker{office: o, name: "Abe's key of hermes", bearer: made.Secret, browser: &http.Client{}}
	adminsKey.readsEverything()
	for _, w := range walkers {
		w.change("", pageChanges)
		w.change("/api/v1", apiChanges)
	}
	o.nextHour()
	admin := walkers[len(walkers)-1]
	admin.readRoutes()
	admin.readChannels()
	for _, w := range append(walkers, adminsKey) {
		steps = append(steps, w.steps...)
	}
	return steps
}

func (w *walker) readsEverything() {
	w.readRoutes()
	w.readChannels()
	if w.bearer != "" {
		w.useTerminal()
	}
	if strings.HasPrefix(w.bearer, w.hermes.Bearer[:4]) {
		w.useTools()
	}
}

// varying matches what differs between any two installations: IDs, secrets and hashes. Events' numbers count private ones too.
var varying = regexp.MustCompile(`\bcs[a-z]_[\w-]+|_[0-9a-z]{26}|127\.0\.0\.1:\d+|"seq":\d+|(next_cursor":"|cursor=|"q:)[\w-]{16,}|/badges/\w+|` +
	`name="once" value="[^"]*|\b[0-9a-f]{8,}\b|\b[A-Za-z2-7]{26,}\b`)

// note keeps a private record's ID apart from all others, so that it can't pass for a public one's.
func (w *walker) note(request, reply string) {
	for _, id := range slices.Concat(w.hidden.reviews, w.hidden.grants, w.hidden.notifications) {
		reply = strings.ReplaceAll(reply, id, "PRIVATE-ID")
	}
	w.steps = append(w.steps, step{w.name + ": " + varying.ReplaceAllString(request, "~"), varying.ReplaceAllString(reply, "~")})
}

func firstDifference(with, without string) string {
	at := 0
	for at < min(len(with), len(without)) && with[at] == without[at] {
		at++
	}
	if with == without {
		at = strings.Index(with, secret)
	}
	around := func(text string) string { return text[max(0, at-150):min(len(text), at+250)] }
	return fmt.Sprintf("with private work: %q\nwithout:           %q", around(with), around(without))
}

func (w *walker) send(method, path, contentType, body string) string {
	w.Helper()
	request := testkit.Must(http.NewRequestWithContext(w.Context(), method, w.url+path, strings.NewReader(body)))(w)
	if request.Header.Set("Content-Type", contentType); w.bearer != "" {
		request.Header.Set("Authorization", "Bearer "+w.bearer)
	}
	reply := testkit.Must(w.browser.Do(request))(w)
	defer func() { _ = reply.Body.Close() }()
	text := string(testkit.Must(io.ReadAll(reply.Body))(w))
	if reply.StatusCode >= http.StatusInternalServerError {
		w.Errorf("%s %s: %s\n%s", method, path, reply.Status, text)
	}
	return reply.Status + " " + reply.Request.URL.Path + "\n" + text
}

// apiRoutes come from the API's own document, and pageRoutes from the source of the page's tables.
func (w *walker) apiRoutes() (routes []string) {
	var document struct {
		Paths map[string]map[string]json.RawMessage
	}
	_, text, _ := strings.Cut(w.send("GET", "/api/openapi.json", "", ""), "\n")
	w.kit.OK(json.Unmarshal([]byte(text), &document))
	for path, methods := range document.Paths {
		for method := range methods {
			routes = append(routes, strings.ToUpper(method)+" "+path)
		}
	}
	return slices.Sorted(slices.Values(routes))
}

func (w *walker) pageRoutes() (routes []string) {
	for _, file := range testkit.Must(filepath.Glob("../../../../adapters/web/*.go"))(w) {
		if !strings.HasSuffix(file, "_test.go") {
			for _, found := range regexp.MustCompile(`"([A-Z]{3,6} /[^"]*)"`).FindAllStringSubmatch(string(testkit.Must(os.ReadFile(file))(w)), -1) {
				routes = append(routes, found[1])
			}
		}
	}
	if !slices.Contains(routes, "GET /reviews/{id}") {
		w.Fatalf("the page's routes were not found: %q", routes)
	}
	return slices.Compact(slices.Sorted(slices.Values(routes)))
}

// readRoutes gets every route that can be got, and fails on any other that the walk does not know.
func (w *walker) readRoutes() {
	for _, route := range slices.Concat(w.apiRoutes(), w.pageRoutes()) {
		method, pattern, _ := strings.Cut(route, " ")
		short, changes := strings.Replace(route, "/api/v1", "", 1), pageChanges
		if short != route {
			changes = apiChanges
		}
		switch {
		case notWalked[short] != "":
		case method == "GET":
			for _, path := range w.paths(pattern, true) {
				w.note("GET "+path, w.send("GET", path, "", ""))
				for _, query := range queries[short] {
					w.note("GET "+path+"?"+query, w.send("GET", path+"?"+strings.ReplaceAll(query, "REVIEW", w.hidden.reviews[0]), "", ""))
				}
			}
		case !slices.ContainsFunc(changes, func(c change) bool { return c.route == short }):
			w.Fatalf("the walk does not know %s: add it to outsider_routes_test.go", route)
		}
	}
}

// paths fills in a pattern with each private record that it could name. For reading, it adds the public ones beside those.
func (w *walker) paths(pattern string, reading bool) (paths []string) {
	pattern = strings.NewReplacer("{$}", "", "{position}", "0", "{version}", "1", "{type}", "note", "...}", "}").Replace(pattern)
	before, rest, has := strings.Cut(pattern, "{")
	if !has {
		return []string{pattern}
	}
	reviews := w.hidden.reviews
	if reading {
		reviews = append(slices.Clone(reviews), w.public)
		for _, r := range testkit.Must(w.kit.List(w.Context(), w.abe.Actor, review.Filter{Agent: "hermes", Paging: review.Paging{Limit: 1}}))(w).Items {
			reviews = append(reviews, r.ID)
		}
	}
	handbook := testkit.Must(w.kit.Artifact(w.Context(), identity.Operator(), "note", "handbook"))(w)
	values, known := map[string][]string{
		"reviews": reviews, "changes": reviews, "grants": w.hidden.grants, "notifications": w.hidden.notifications, "sessions": {"quiet", "shared"},
		"note": {"case", "handbook"}, "badges": {handbook.BadgeToken + ".svg"}, "people": {"Hana", "Lena"}, "keys": {"hermes"}, "rules": {"files"},
	}[filepath.Base(before)]
	if !known {
		w.Fatalf("the walk can't fill in %s: teach it in paths, or add it to notWalked", pattern)
	}
	_, after, _ := strings.Cut(rest, "}")
	for _, value := range values {
		paths = append(paths, before+value+after)
	}
	return paths
}

func (w *walker) change(prefix string, changes []change) {
	policy := strings.Replace(w.policy, "default: ask", "default: deny", 1)
	contentType, encoded, escape := "application/x-www-form-urlencoded", url.QueryEscape(policy), url.QueryEscape
	if prefix != "" {
		contentType, encoded, escape = "application/json", string(testkit.Must(json.Marshal(policy))(w)), strings.TrimSpace
	}
	filled := strings.NewReplacer("REVIEW", w.hidden.reviews[0], "NOTIFICATION", w.hidden.notifications[0], "DELIVERY", escape(w.hidden.deliveries[0]), "POLICY", encoded)
	for _, c := range changes {
		method, pattern, _ := strings.Cut(c.route, " ")
		for _, path := range w.paths(prefix+pattern, false) {
			reply := w.send(method, path, contentType, filled.Replace(c.body))
			// A body that the route can't read would prove nothing.
			if strings.Contains(reply, "nknown field") {
				w.Errorf("%s: mend its body in outsider_routes_test.go: %s", c.route, reply)
			}
			w.note(method+" "+path, reply)
			if strings.HasPrefix(reply, "2") {
				w.settle(moment)
			}
		}
	}
}

func (w *walker) useTerminal() {
	credential := "COUNTERSIGN_KEY="
	if w.browser.Jar != nil {
		credential = "COUNTERSIGN_TOKEN="
	}
	terminal := harness.New(w, "COUNTERSIGN_URL="+w.url, credential+w.bearer)
	_, help, _ := strings.Cut(terminal.Run("--help"), "For people")
	help, _, _ = strings.Cut(help, "\n\n")
	for _, listed := range regexp.MustCompile(`(?m)^  (\S+)`).FindAllStringSubmatch(help, -1) {
		if _, known := commands[listed[1]]; !known {
			w.Fatalf("the walk does not know the command %s: add it to outsider_routes_test.go", listed[1])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(commands)) {
		for _, args := range commands[name] {
			line := strings.ReplaceAll(strings.Join(append([]string{name}, args...), " "), "REVIEW", w.hidden.reviews[0])
			result := terminal.Try(strings.Fields(line)...)
			if strings.Contains(result.Stderr, "(see --help)") {
				w.Errorf("countersign %s: %s", line, result.Stderr)
			}
			w.note("countersign "+line, fmt.Sprint(result))
			w.settle(moment)
		}
	}
}

type withBearer string

func (bearer withBearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(bearer))
	return http.DefaultTransport.RoundTrip(r)
}

func (w *walker) useTools() {
	transport := &sdk.StreamableClientTransport{Endpoint: w.url + "/mcp", HTTPClient: &http.Client{Transport: withBearer(w.bearer)}}
	session := testkit.Must(sdk.NewClient(&sdk.Implementation{Name: "walker"}, nil).Connect(w.Context(), transport, nil))(w)
	defer func() { _ = session.Close() }()
	for _, tool := range testkit.Must(session.ListTools(w.Context(), nil))(w).Tools {
		arguments, known := toolCalls[tool.Name]
		if !known {
			w.Fatalf("the walk does not know the tool %s: add it to outsider_routes_test.go", tool.Name)
		}
		// The owner's agent would really withdraw or revise.
		if arguments == "" || w.name == "hermes" && tool.Name != "get_review" {
			continue
		}
		for _, id := range w.hidden.reviews {
			result := testkit.Must(session.CallTool(w.Context(), &sdk.CallToolParams{Name: tool.Name, Arguments: json.RawMessage(strings.ReplaceAll(arguments, "REVIEW", id))}))(w)
			w.note("tool "+tool.Name, string(testkit.Must(json.Marshal(result))(w)))
		}
	}
}

// readChannels reads the channels that are no team's own, and the walker's direct messages.
func (w *walker) readChannels() {
	if w.chatID == "" {
		return
	}
	for name, route := range map[string]review.Route{"default": {}, "shared": {Channel: w.sharedChannel}, "direct": {User: w.chatID}} {
		var seen []string
		for _, m := range w.messages(route) {
			seen = append(seen, varying.ReplaceAllString(fmt.Sprint(m.text, m.labels(), m.push, len(m.files)), "~"))
		}
		slices.Sort(seen)
		w.note("the "+name+" channel", strings.Join(seen, "\n"))
	}
	slices.SortFunc(w.steps[len(w.steps)-3:], func(a, b step) int { return cmp.Compare(a.request, b.request) })
}

// useChat runs each slash command on the platform. It then presses every button that there could be, on each private record.
func (w *walker) useChat() {
	if w.chatID == "" {
		return
	}
	for _, sub := range bot.Subcommands() {
		// These change what all see, and are walked through the API.
		if len(sub.Arguments) == 0 {
			text := sub.Name
			if len(sub.Values) > 0 {
				text += " " + sub.Values[len(sub.Values)-1]
			}
			reply := w.private(w.command(w.chatID, text))
			w.note("/countersign "+sub.Name, fmt.Sprint(reply.text, reply.labels()))
		}
	}
	conversation := bot.New(w.kit.Engine, bot.Config{Unsent: w.kit.Unsent, Feed: w.kit.Feed})
	user := identity.ChatUser{Platform: identity.Via(w.platform().Name), ID: w.chatID, Name: w.name, FullMember: true}
	w.note("the app's home", string(testkit.Must(json.Marshal(conversation.Home(w.Context(), user)))(w)))
	if w.name == "Ada" {
		return // Her clicks would decide.
	}
	for _, verb := range "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" {
		for _, id := range []string{w.hidden.reviews[0], w.hidden.reviews[2], w.hidden.grants[0], w.hidden.notifications[0]} {
			control := card.Control{Verb: card.Verb(verb), ID: id, Version: 1}.String()
			replies := []bot.Reply{
				conversation.Click(w.Context(), user, control),
				conversation.Submit(w.Context(), user, bot.Submission{Control: control, Values: map[string][]string{card.FieldComment: {"Hello"}}}),
			}
			w.note("the control "+control, string(testkit.Must(json.Marshal(replies))(w)))
		}
	}
}

// insiderSteps is the walk of the owner and her agent, as far as it changes nothing.
func (o *office) insiderSteps() []step {
	ada, hermes := o.walker(o.ada), o.walker(person{Caller: o.hermes})
	ada.readRoutes()
	ada.readChannels()
	ada.useChat()
	hermes.useTools()
	terminal := harness.New(o, "COUNTERSIGN_URL="+o.url, "COUNTERSIGN_TOKEN="+o.ada.Bearer)
	ada.note("countersign activity", terminal.Run("activity"))
	return append(ada.steps, hermes.steps...)
}

// insidersSeeIt shows that the walk can fail: the same requests give insiders the private work.
func (o *office) insidersSeeIt(steps []step) {
	for _, request := range []string{
		"GET /api/v1/reviews", "GET /api/v1/reviews?text=zanzi", "GET /api/v1/reviews/rev~", "GET /api/v1/reviews/rev~/sheet", "GET /api/v1/reviews/rev~/attachments/0",
		"GET /api/v1/activity", "GET /api/v1/sessions/quiet", "GET /api/v1/sessions/shared", "GET /api/v1/notifications", "GET /api/v1/artifacts",
		"GET /decided", "GET /reviews/rev~", "GET /activity", "GET /sessions/quiet", "GET /notifications", "GET /artifacts/note/case",
		"the direct channel", "the app's home", "countersign activity", "tool get_review",
	} {
		if !slices.ContainsFunc(steps, func(s step) bool {
			return strings.HasSuffix(s.request, ": "+request) && strings.Contains(s.reply, secret)
		}) {
			o.Errorf("%s does not show an insider the private work", request)
		}
	}
	o.says(textOf(o.messages(review.Route{Channel: o.hrChannel})), "Dismiss "+secret, "Private. Seen only by")
}

// hearsNothing has an outsider and an insider keep a page open during some private work. Only the insider's wakes.
func (o *office) hearsNothing(work func()) {
	ctx, cancel := context.WithTimeout(o.Context(), patience)
	defer cancel()
	heard := make(chan ledger.Event, 1000)
	defer testkit.Must(o.kit.Watch(ctx, o.abe.Actor, func(event ledger.Event, _ bool) { heard <- event }))(o)()
	// heardUpToNow lists what the outsider was told of before a public event.
	heardUpToNow := func(mark string) (events []ledger.Event) {
		testkit.Must(o.kit.PutArtifact(ctx, o.athena.Actor, "note", mark, review.ArtifactContent{Title: mark}))(o)
		for {
			select {
			case event := <-heard:
				if event.Summary == mark {
					return events
				}
				events = append(events, event)
			case <-ctx.Done():
				o.Fatal("a public event was not heard")
			}
		}
	}
	outsider, insider := o.walker(o.abe), o.walker(o.ada)
	heardUpToNow("before")
	outsiders, insiders := outsider.stream(ctx), insider.stream(ctx)
	if work != nil {
		work()
		if _, woke := <-insiders; !woke {
			o.Error("the insider's page did not wake")
		}
	}
	if events := heardUpToNow("after"); len(events) > 0 {
		o.Errorf("an outsider heard of %+v", events)
	}
	cancel()
	if _, woke := <-outsiders; woke {
		o.Error("the outsider's page woke")
	}
}

// stream opens a page's live updates on all that hermes does, and signals each after the first.
func (w *walker) stream(ctx context.Context) <-chan struct{} {
	topics := url.Values{"subject": {"notified", "closed", "session:quiet", "session:shared"}}
	for _, kind := range ledger.EventKinds() {
		topics.Add("subject", string(kind)+"@hermes")
	}
	reply := testkit.Must(w.browser.Do(testkit.Must(http.NewRequestWithContext(ctx, "GET", w.url+"/events?"+topics.Encode(), nil))(w)))(w) //nolint:bodyclose // The goroutine closes it.
	woke := make(chan struct{}, 1000)
	go func() {
		defer close(woke)
		defer func() { _ = reply.Body.Close() }()
		for lines, changes := bufio.NewScanner(reply.Body), 0; lines.Scan(); {
			if lines.Text() == "data: changed" {
				if changes++; changes > 1 {
					woke <- struct{}{}
				}
			}
		}
	}()
	return woke
}

// recordKeepsIt checks that the operator still has it all.
func (o *office) recordKeepsIt() {
	ctx, operator := o.Context(), identity.Operator()
	if v := testkit.Must(o.kit.Verify(ctx, operator, nil))(o); v.Found > 0 {
		o.Errorf("the record does not verify: %q", v.Findings)
	}
	exported := map[string]bool{}
	o.kit.OK(o.kit.Export(ctx, operator, time.Time{}, time.Time{}, func(entry ledger.Entry, _ string) error {
		exported[entry.Event.ReviewID] = true
		return nil
	}))
	for _, id := range o.hidden.reviews {
		if !exported[id] {
			o.Errorf("the export lacks %s", id)
		}
	}
}
