package sheet_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/sheet"
)

func TestAGistKeepsAnAmountInSight(t *testing.T) {
	refund := tool(`{"reason":"The customer was charged twice in March","order":"A-1","total_cents":12900,"currency":"eur"}`)
	refund.Tool = "refund"
	payout := post("application/x-www-form-urlencoded", "to=acct_1&amount=4200")
	payout.URL = "https://pay.example/v1"
	for want, a := range map[string]action.Action{
		"refund · total_cents 12900 · currency eur · reason The customer was charged twice in March · order A-1": refund,
		"POST https://pay.example/v1 · to acct_1 · amount 4200":                                                  payout,
		`echo {"amount":1}`: {Kind: action.Shell, Command: `echo {"amount":1}`},
	} {
		r := held(a)
		r.Question = a.Summary()
		got := []string{sheet.Gist(r), sheet.EventGist(ledger.Event{Summary: r.Question, Call: &ledger.Call{Action: &a}}), sheet.EventGist(ledger.Event{Summary: r.Question, HeldAction: &a})}
		if slices.ContainsFunc(got, func(gist string) bool { return gist != want }) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAJSONBodyThatIsNoFieldsIsIndentedAndSaysTheSame(t *testing.T) {
	const body = `{"z":12345678901234567890123,"a":1.10,"a":1e400,"text":"a\/b  c","list":[1,{}]}`
	const want = "{\n  \"z\": 12345678901234567890123,\n  \"a\": 1.10,\n  \"a\": 1e400,\n  \"text\": \"a\\/b  c\",\n  \"list\": [\n    1,\n    {}\n  ]\n}"
	deep := strings.Repeat("[", 500) + strings.Repeat("]", 500)
	for sent, shown := range map[string]string{body: want, deep: deep, body + "x": body + "x"} {
		s := sheet.Of(held(post("text/plain", sent)), nil)
		holds := func(entries []sheet.Entry, text string) bool {
			return slices.ContainsFunc(entries, func(e sheet.Entry) bool { return e.Text == text })
		}
		if !holds(s.In(sheet.Subject), shown) || !holds(s.Entries, sent) {
			t.Errorf("%.80s is shown as %+v", sent, s.Entries)
		}
	}
}
