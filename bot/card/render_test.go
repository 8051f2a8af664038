package card

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/attachment"
	"github.com/countersign-bot/countersign/review/form"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/review/sheet"
	"github.com/countersign-bot/countersign/review/visible"
)

const sampleID = "rev_0123456789abcdefghijklmnop"

func web() Site {
	return Site{
		Review:   func(id string) string { return "https://countersign.example/reviews/" + id },
		Artifact: func(kind, _ string) string { return "https://countersign.example/artifacts/" + kind },
	}
}

// inventor makes reviews out of the text that is hardest to fit.
type inventor struct{ *rand.Rand }

func (g inventor) text(most int) string {
	alphabets := []string{"plain words ", "&*`_<", "😀", "\n", "a\n", "\u202e\u200b\U000E0041\x1b", "語ж \t\r", "-  a*`\n\n|1.>"}
	runes := []rune(alphabets[g.IntN(len(alphabets))])
	text := make([]rune, []int{1, 1 + g.IntN(most), most}[g.IntN(3)])
	for i := range text {
		text[i] = runes[g.IntN(len(runes))]
	}
	return string(text)
}

func (g inventor) review() *review.Review {
	at := time.Date(2026, 12, 25, 12, 0, 0, 0, time.UTC)
	r := &review.Review{
		ID: sampleID, Status: review.StatusOpen, Version: 1, Agent: strings.Repeat("_", 64), Starter: identity.PersonRef{Name: g.text(100)},
		Question: g.text(2000), Context: g.text(2000), Team: strings.Repeat("_", 64), CreatedAt: at, ExpiresAt: at,
		Link:    &review.Link{Type: "document", Title: g.text(200), URL: "https://docs.example/" + strings.Repeat("a", g.IntN(500)), Version: 1, Edited: true, Body: g.text(3000)},
		Choices: []review.Choice{{Label: "approve", Note: "It runs.", Outcome: review.Approved}, {Label: "deny", Outcome: review.Denied}},
		Session: review.SessionInfo{ID: "s", Turn: "1", Device: g.text(200), Workspace: g.text(900), Subagent: g.text(200), Intent: g.text(3000)},
	}
	switch r.Kind = []review.Kind{review.KindQuestion, review.KindPlan, review.KindAdminChange, review.KindAction, review.KindAction}[g.IntN(5)]; r.Kind {
	case review.KindQuestion:
		r.Choices = nil
		for range 2 + g.IntN(9) {
			r.Choices = append(r.Choices, review.Choice{Label: g.text(120), Note: g.text(200), Preview: g.text(3000)})
		}
	case review.KindPlan:
		r.Plan = &review.Plan{Targets: []string{g.text(900)}, Steps: []string{g.text(3000)}, Validation: g.text(900), Rollout: g.text(900), Rollback: g.text(900)}
		r.Revises, r.PlanDiff = sampleID, g.text(3000)
	case review.KindAdminChange:
		r.Change = &review.AdminChange{Summary: g.text(200), Diff: g.text(5000), Impact: g.text(200), Warnings: []string{g.text(900)}}
	default:
		r.Held = g.held()
	}
	for range g.IntN(8) {
		r.Votes = append(r.Votes, review.Vote{By: identity.PersonRef{Name: g.text(100)}, Comment: g.text(2000), At: at})
	}
	if r.Kind == review.KindQuestion && len(r.Votes) > 0 {
		r.Form, r.Votes[len(r.Votes)-1].Values = g.form()
	}
	for range g.IntN(2) * g.IntN(attachment.MaxFiles+1) {
		r.Attachments = append(r.Attachments, attachment.Info{Name: g.text(100), MediaType: attachment.PNG})
	}
	if g.IntN(3) == 0 {
		r.Status, r.ClosedAt = review.StatusAnswered, at
		r.Answer = &review.Answer{By: g.text(100), Choice: r.Choices[0].Label, Comment: g.text(2000)}
	}
	return r
}

func (g inventor) form() (*form.Form, form.Values) {
	f, values := &form.Form{}, form.Values{}
	for i := range 1 + g.IntN(20) {
		name := fmt.Sprint(i)
		f.Fields = append(f.Fields, form.Field{Name: name, Type: form.Text, Title: g.text(200), Description: g.text(500)})
		values[name], _ = json.Marshal(g.text(2000))
	}
	return f, values
}

func (g inventor) held() *review.Held {
	input, _ := json.Marshal(map[string]any{g.text(20): g.text(3000), "short": g.text(100), "list": []string{g.text(100), g.text(200)}})
	from, _ := json.Marshal(g.text(200))
	h := &review.Held{
		Action: []action.Action{
			{Kind: action.Shell, Command: g.text(5000), Cwd: g.text(900)},
			{Kind: action.HTTP, Method: "POST", URL: "https://api.example/" + g.text(900), Headers: map[string]string{"A": g.text(2000)}, Body: g.text(5000)},
			{Kind: action.Tool, Tool: g.text(200), Server: g.text(200), Input: input},
			{Kind: action.Edit, Path: g.text(900), Current: g.text(500), Proposed: g.text(3000)},
		}[g.IntN(4)],
		Rules: []string{g.text(300)}, Reason: g.text(900), Boundary: g.text(200), Approvers: []policy.Approvers{{Team: g.text(64), Count: 2}},
		Scope: &review.Scope{Digest: "d", Summary: g.text(200)}, GrantID: "g", GrantNote: g.text(200), Void: g.text(400),
		PlanID: "rev_plan", ReturnedBecause: g.text(900), Why: g.text(900),
	}
	for range g.IntN(2) * g.IntN(20) {
		h.Title = append(h.Title, policy.TitlePart{Text: g.text(100), Value: g.IntN(2) == 0})
	}
	if g.IntN(3) == 0 {
		h.Editable = []string{"short"}
		h.Edit = &review.Edit{Original: h.Action, By: identity.PersonRef{Name: g.text(100)}}
		for range 1 + g.IntN(5) {
			h.Edit.Changes = append(h.Edit.Changes, action.Change{Field: g.text(200), From: from, To: []byte(`"x"`)})
		}
	}
	h.Action.TargetVersion, h.Action.Needs = g.text(200), []string{g.text(200)}
	for range 1 + g.IntN(2)*g.IntN(50) {
		h.Waiters = append(h.Waiters, review.Waiter{Session: g.text(200), OSUser: g.text(200), StartedAs: g.text(2000)})
	}
	return h
}

// flaws lists the promises to adapters that a card breaks.
func flaws(c Card, private bool) (found []string) {
	check := func(ok bool, format string, args ...any) {
		if !ok {
			found = append(found, fmt.Sprintf(format, args...))
		}
	}
	checkLine := func(l Line) {
		check(l.Weight() <= MaxLineWeight, "a line weighs %d: %s", l.Weight(), l)
		for _, span := range l {
			check(span.Text != "" && span.Text == visible.Line(span.Text), "the span %q is empty or misleads", span.Text)
		}
	}
	checkLine(c.Title)
	checkLine(c.Footer)
	for _, block := range c.Blocks {
		checkLine(block.Line)
		styles := 0
		for _, row := range block.Rows {
			checkLine(row.Line)
			styles += row.Line.styles()
			check(row.Depth <= maxDepth && (row.Depth > 0 && len(row.Line) > 0 || !row.Bullet && row.Number == 0), "bad row %+v", row)
		}
		check((block.Kind == Document) == (len(block.Rows) > 0) && len(block.Rows) <= maxRows && styles <= maxDocumentStyles, "%d rows, %d styles", len(block.Rows), styles)
		check((block.Kind >= Quote && block.Kind != Document) == (block.Text != "") && utf8.RuneCountInString(block.Text) <= MaxBlockText, "a block has %d bytes", len(block.Text))
		check(block.Text == visible.Text(block.Text), "the block %q misleads", block.Text)
	}
	buttons, controls := slices.Concat(c.Buttons, c.Menu), map[string]bool{}
	check((len(c.Menu) <= shortMenu || c.MenuPrompt != "" && len(c.Menu) <= MaxMenu) && !slices.ContainsFunc(c.Menu, func(b Button) bool { return len(b.Control) > MaxMenuControl }), "bad menu %+v", c.Menu)
	check(len(c.Blocks) == 0 || !c.Blocks[0].Joined, "the first block is joined to nothing")
	for _, item := range c.Items {
		checkLine(slices.Concat(item.Label, item.Note))
		buttons = append(buttons, item.Button)
	}
	for _, b := range buttons {
		_, ok := ParseControl(b.Control)
		check(ok && !controls[b.Control] && b.Label != "" && utf8.RuneCountInString(b.Label) <= MaxButtonLabel, "bad button %+v", b)
		controls[b.Control] = true
	}
	check(len(c.Items) <= MaxItems && len(c.Buttons) <= MaxButtons && utf8.RuneCountInString(c.Summary) <= maxSummary, "too many items or buttons, or a long summary")
	check(!private || c.Weight() <= MaxPrivateWeight && len(c.Blocks) <= 12 && len(c.Items) <= 5, "a private card weighs %d with %d blocks", c.Weight(), len(c.Blocks))
	return found
}

func TestEveryCardKeepsItsBoundsAndPagesLoseNothing(t *testing.T) {
	for seed := range uint64(150) {
		r := inventor{rand.New(rand.NewPCG(seed, 1))}.review()
		found := flaws(Read(r, web()).Card(), false)
		found = append(found, flaws(*StandingAnswer(r), true)...)
		found = append(found, flaws(Card{Items: []Item{entry(r)}}, true)...)

		view := Read(r, web()).fullView()
		var want, got strings.Builder
		for _, part := range view.body {
			want.WriteString(part.content())
		}
		laidOut := view.layout()
		for number, page := range laidOut {
			if got.Len() < want.Len() && number > 0 && len(laidOut[number-1].Items)+len(laidOut[number-1].Buttons) > 0 {
				found = append(found, "a button comes before the end of the text")
			}
			for _, block := range page.Blocks {
				got.WriteString(block.content())
			}
			if number < 3 || number > len(laidOut)-4 {
				found = append(found, flaws(*view.page(number, strings.Repeat("Notice. ", 12)), true)...)
			}
		}
		if got.String() != want.String() {
			found = append(found, "the pages differ from the text")
		}
		if len(found) > 0 {
			t.Fatalf("seed %d: %s", seed, strings.Join(found, "\n"))
		}
	}
}

func TestLabelsAreNumberedOnlyWhereNeeded(t *testing.T) {
	for _, c := range []struct{ labels, want []string }{
		{[]string{"yes", "no"}, []string{"yes", "no"}},
		{[]string{"👍", "👎", "да", "нет", "はい"}, []string{"👍", "👎", "да", "нет", "はい"}},
		{[]string{"Ship it", "ship-it", "hold"}, []string{"Choose 1", "Choose 2", "hold"}},
		{[]string{"pay", "p\u0430y"}, []string{"Choose 1", "Choose 2"}},
		{[]string{"v1.0", "vl.O"}, []string{"Choose 1", "Choose 2"}},
		{[]string{strings.Repeat("a", 30), strings.Repeat("b", 31), strings.Repeat("語", 16)}, []string{strings.Repeat("a", 30), "Choose 2", "Choose 3"}},
		{[]string{"Choose 2", "full view", "no"}, []string{"Choose 1", "Choose 2", "no"}},
	} {
		r := &review.Review{Kind: review.KindQuestion}
		for _, label := range c.labels {
			r.Choices = append(r.Choices, review.Choice{Label: label})
		}
		items, row := present(offersOf(r, sheet.Of(r, nil).Choices), Control{}, false)
		for _, item := range items {
			row = append(row, item.Button)
		}
		var got []string
		for _, button := range row {
			got = append(got, button.Label)
		}
		if !slices.Equal(got, c.want) || (len(items) == 0) != slices.Equal(c.labels, c.want) {
			t.Errorf("%q: got the buttons %q and %d items, want %q", c.labels, got, len(items), c.want)
		}
	}
}

func TestWhyStandsBelowTheActionAsTheAgentsOwnAccount(t *testing.T) {
	held := &review.Held{Action: action.Action{Kind: action.Tool, Tool: "pay", Input: json.RawMessage(`{"id":12345678901234567891}`)}, Why: "It wants to pay."}
	blocks := Read(&review.Review{Kind: review.KindAction, Status: review.StatusOpen, Held: held}, web()).Card().Blocks
	input := slices.IndexFunc(blocks, func(b Block) bool { return b.content() == "id: 12345678901234567891" })
	why := slices.IndexFunc(blocks, func(b Block) bool {
		return b.Text == held.Why && strings.Contains(b.Line.String(), "own account, which can be wrong")
	})
	if input < 0 || why < input {
		t.Errorf("got %+v", blocks)
	}
}

func TestOnlyPlainAddressesBecomeLinks(t *testing.T) {
	for raw, want := range map[string]string{
		"https://docs.example/a?q=(1)|x>y z#f": "https://docs.example/a?q=%281%29%7Cx%3Ey%20z#f",
		"http://127.0.0.1:8484/reviews/r":      "http://127.0.0.1:8484/reviews/r",
		"https://docs.example@other.example/":  "",
		"https://d\u043ecs.example/":           "",
		"javascript:alert(1)":                  "",
		"":                                     "",
	} {
		if got := link("open", raw).URL; got != want {
			t.Errorf("%q: got %q, want %q", raw, got, want)
		}
	}
}

func FuzzControl(f *testing.F) {
	f.Add("c:" + sampleID + ":1:0:")
	f.Add("A:x:50:3:0123456789abcdef0123")
	f.Fuzz(func(t *testing.T, text string) {
		c, ok := ParseControl(text)
		if again, _ := ParseControl(c.String()); ok && (again != c || c.Index < 0 || c.Version < 1) {
			t.Errorf("%q reads as %+v, and then as %+v", text, c, again)
		}
	})
}

// BenchmarkFullView turns to a page of a large command, beside the escaping that any display of it needs.
func BenchmarkFullView(b *testing.B) {
	command := strings.Repeat("echo a line of a long script\n", action.MaxBytes/30)
	r := &review.Review{ID: sampleID, Kind: review.KindAction, Status: review.StatusOpen, Held: &review.Held{Action: action.Action{Kind: action.Shell, Command: command}}}
	b.Run("page", func(b *testing.B) {
		for b.Loop() {
			Read(r, web()).fullView().page(7, "")
		}
	})
	b.Run("baseline", func(b *testing.B) {
		for b.Loop() {
			visible.Code(command)
		}
	})
}
