package web

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const testPolicy = `default: ask
rules:
  - {name: reads, match: {read_only: true}, effect: allow}
  - {name: deploys, match: {kind: shell, command: "kubectl *"}, effect: ask}
  - {name: payouts, match: {tool: payout}, effect: ask, approvers: {team: finance, count: 2}, self_approval: true, title: "Pay out {action.input.cents} cents"}
  - {name: no-huge-payouts, match: {tool: payout}, when: action.input.cents > 50000, effect: deny}
  - {name: refunds, match: {kind: http, host: api.example.com}, effect: ask, approvers: {team: finance, count: 2}}
`

// world is a real engine behind the real pages. Ana is the admin and owns hermes; she, Ben and Cy are in finance.
type world struct {
	*testkit.Kit
	t           *testing.T
	url         string
	ana, hermes testkit.Caller
}

func newWorld(t *testing.T, options ...func(*Options, *review.Config)) *world {
	t.Helper()
	server := httptest.NewUnstartedServer(nil)
	w := &world{t: t, url: "http://" + server.Listener.Addr().String()}
	var o Options
	w.Kit = testkit.New(t, func(config *review.Config) {
		config.PublicURL = w.url
		for _, option := range options {
			option(&o, config)
		}
	})
	o.Engine, o.Feed, o.Pairings = w.Engine, w.Feed, w.Pairings
	server.Config.Handler = testkit.Must(New(o))(t)
	server.Start()
	t.Cleanup(server.Close)
	t.Cleanup(w.EndWaits)
	w.ana = w.Person(identity.Person{Name: "Ana", Admin: true, Teams: []string{"finance"}, Email: "ana@example.com"})
	w.Person(identity.Person{Name: "Ben", Teams: []string{"finance"}})
	w.Person(identity.Person{Name: "Cy", Teams: []string{"finance"}})
	w.hermes = w.Agent("hermes", "Ana")
	w.UsePolicy(testPolicy)
	return w
}

func (w *world) ask(q review.Request) string {
	w.t.Helper()
	return testkit.Must(w.Ask(w.t.Context(), w.hermes.Actor, q))(w.t).ID
}

var testSession = review.SessionInfo{ID: "s/1", Turn: "1", Workspace: "/srv/app"}

func (w *world) submit(a action.Action) review.Verdict {
	w.t.Helper()
	return testkit.Must(w.Submit(w.t.Context(), w.hermes.Actor, review.ActionRequest{Action: a, Session: testSession}))(w.t)
}

func shell(command string) action.Action { return action.Action{Kind: action.Shell, Command: command} }

func (w *world) review(id string) *review.Review {
	w.t.Helper()
	return testkit.Must(w.Get(w.t.Context(), w.ana.Actor, id))(w.t)
}

func (w *world) link(name string) string {
	w.t.Helper()
	return strings.TrimPrefix(testkit.Must(w.IssueLink(w.t.Context(), identity.Operator(), name))(w.t), w.url)
}

// browser has cookies and no JavaScript. It sends only what a page's own forms hold.
type browser struct {
	*world
	client *http.Client
}

func (w *world) stranger() browser {
	return browser{w, &http.Client{Jar: testkit.Must(cookiejar.New(nil))(w.t)}}
}

func (w *world) as(name string) browser {
	w.t.Helper()
	b := w.stranger()
	b.get(w.link(name)).press("Sign in").expect(http.StatusOK)
	return b
}

type page struct {
	browser
	*http.Response
	source string
	root   *html.Node
}

func (b browser) get(path string) page {
	b.t.Helper()
	return b.send(http.MethodGet, path, nil, nil)
}

func (b browser) send(method, path string, form url.Values, header http.Header) page {
	b.t.Helper()
	request := testkit.Must(http.NewRequestWithContext(b.t.Context(), method, b.url+path, strings.NewReader(form.Encode())))(b.t)
	if header != nil {
		request.Header = header
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := b.client.Do(request)
	if err != nil {
		b.t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	source := string(testkit.Must(io.ReadAll(response.Body))(b.t))
	return page{b, response, source, testkit.Must(html.Parse(strings.NewReader(source)))(b.t)}
}

func attribute(n *html.Node, name string) (string, bool) {
	i := slices.IndexFunc(n.Attr, func(a html.Attribute) bool { return a.Key == name })
	if i < 0 {
		return "", false
	}
	return n.Attr[i].Val, true
}

func value(n *html.Node, name string) string {
	v, _ := attribute(n, name)
	return v
}

func elements(root *html.Node, tag string) []*html.Node {
	var found []*html.Node
	for n := range root.Descendants() {
		if n.Type == html.ElementNode && (tag == "*" || n.Data == tag) {
			found = append(found, n)
		}
	}
	return found
}

// rawText leaves out what is hidden.
func rawText(n *html.Node) string {
	if _, hidden := attribute(n, "hidden"); hidden {
		return ""
	}
	if n.Type == html.TextNode {
		return n.Data
	}
	var text strings.Builder
	for child := range n.ChildNodes() {
		text.WriteString(rawText(child))
	}
	return text.String()
}

func textOf(n *html.Node) string { return strings.Join(strings.Fields(rawText(n)), " ") }

// in narrows the page to one element.
func (p page) in(id string) page {
	p.t.Helper()
	for _, n := range elements(p.root, "*") {
		if value(n, "id") == id {
			p.root = n
			return p
		}
	}
	p.t.Fatalf("no #%s in: %s", id, textOf(p.root))
	return p
}

func (p page) expect(status int, phrases ...string) page {
	p.t.Helper()
	if p.StatusCode != status {
		p.t.Fatalf("%s: status %d, want %d: %s", p.Request.URL, p.StatusCode, status, textOf(p.root))
	}
	return p.shows(phrases...)
}

func (p page) shows(phrases ...string) page {
	p.t.Helper()
	text := textOf(p.root)
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			p.t.Fatalf("%s lacks %q: %.3000s", p.Request.URL, phrase, text)
		}
	}
	return p
}

func (p page) lacks(phrases ...string) page {
	p.t.Helper()
	text := textOf(p.root)
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) {
			p.t.Fatalf("%s shows %q: %.3000s", p.Request.URL, phrase, text)
		}
	}
	return p
}

func (p page) find(tag, label string) *html.Node {
	for _, n := range elements(p.root, tag) {
		if strings.HasPrefix(textOf(n), label) {
			return n
		}
	}
	return nil
}

func (p page) follow(label string) page {
	p.t.Helper()
	link := p.find("a", label)
	if link == nil {
		p.t.Fatalf("no link %q in: %s", label, textOf(p.root))
	}
	return p.get(value(link, "href"))
}

// press sends the form of the first button whose text starts with label. typed holds names and values by turns.
func (p page) press(label string, typed ...string) page {
	p.t.Helper()
	button := p.find("button", label)
	if button == nil {
		p.t.Fatalf("no button %q in: %s", label, textOf(p.root))
	}
	form := button
	for form.Data != "form" {
		form = form.Parent
	}
	fields := formValues(form)
	if name := value(button, "name"); name != "" {
		fields.Set(name, value(button, "value"))
	}
	for pair := range slices.Chunk(typed, 2) {
		if !slices.ContainsFunc(elements(form, "*"), func(n *html.Node) bool { return value(n, "name") == pair[0] }) {
			p.t.Fatalf("the form of %q has no field %s", label, pair[0])
		}
		fields.Set(pair[0], strings.ReplaceAll(pair[1], "\n", "\r\n"))
	}
	target := testkit.Must(p.Request.URL.Parse(value(form, "action")))(p.t)
	if value(form, "method") != "post" {
		return p.get(target.Path + "?" + fields.Encode())
	}
	return p.send(http.MethodPost, target.RequestURI(), fields, nil)
}

func formValues(form *html.Node) url.Values {
	fields := url.Values{}
	for _, n := range elements(form, "*") {
		_, checked := attribute(n, "checked")
		_, selected := attribute(n, "selected")
		switch name := value(n, "name"); {
		case n.Data == "textarea":
			fields.Add(name, strings.ReplaceAll(rawText(n), "\n", "\r\n"))
		case n.Data == "option" && selected:
			fields.Add(value(n.Parent, "name"), value(n, "value"))
		case n.Data == "input" && value(n, "type") != "checkbox" && value(n, "type") != "radio":
			fields.Add(name, value(n, "value"))
		case n.Data == "input" && checked:
			given, has := attribute(n, "value")
			if !has {
				given = "on"
			}
			fields.Add(name, given)
		}
	}
	return fields
}
