package bodyscan

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy"
)

// leniency ranks a decision by the least that it takes to let the action pass.
func leniency(d policy.Decision) int {
	switch {
	case d.Effect == policy.Deny:
		return 0
	case d.Effect == policy.Allow:
		return 5
	case !d.Settleable():
		return 1
	}
	return 2 + int(d.Settle)
}

func randomPolicy(pick func(...string) string) string {
	source := fmt.Sprintf("default: %s\npermission: %s\nteams: {finance: {}}\nrules:\n", pick("allow", "ask", "deny"), pick("restricted", "auto_review", "full_access"))
	for i := range len(pick("1", "22", "333")) {
		source += fmt.Sprintf("  - {name: r%d, match: {%s}, %s effect: %s}\n", i,
			pick("kind: http", "host: api.example.com", "kind: http, path: /notes", "method: POST", "read_only: true", "host: other.example.com"),
			pick("", "", "when: action.json.amount < 100,", "when: action.json.amount >= 100,", `when: '!has(action.json)',`,
				`when: 'action.body.contains("mark")',`, `when: 'action.form.amount == "5"',`, `when: 'action.method == "POST" || action.json.ok',`),
			pick("allow", "allow", "allow, past_boundary: true", "allow, limit: {sum: action.json.amount, max: 50, per: 1h}",
				"ask", "ask", "ask, approvers: {team: finance}", "deny"))
	}
	return source
}

func TestNoPolicyLevelOrGrantIsLooserForALargeBody(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(15, 15))
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	const part = "--b\r\nContent-Disposition: form-data; name=\"%s\"\r\n\r\n%s\r\n"
	var pairs [][2]action.Action
	for range 150 {
		pad, amount := prose(random.IntN(1000)), pick("5", "5000")
		item := pick("hello", "mark", token, "ada@example.com", "DB_PASSWORD=hunter2hunter2", "DROP TABLE users", "delete", "create_token")
		name := pick("note", "sql", "action", "amount")
		mediaType, body, _ := strings.Cut(pick(
			"text/plain|"+pad+item+" "+pad,
			fmt.Sprintf(`application/json|{"amount": %s, "a": "%s", "%s": "%s", "b": "%[2]s"}`, amount, pad, name, item),
			fmt.Sprintf(`application/json|[{"a": "%s"}, {"%s": "%s"}]`, pad, name, item),
			fmt.Sprintf("application/x-ndjson|{\"a\": \"%s\"}\n{\"%s\": \"%s\"}\n", pad, name, item),
			fmt.Sprintf("application/x-www-form-urlencoded|amount=%s&a=%s&%s=%s", amount, strings.ReplaceAll(pad, " ", "+"), name, strings.NewReplacer(" ", "+", "@", "%40").Replace(item)),
			"multipart/form-data; boundary=b|"+fmt.Sprintf(part+part, "file", pick("", "\x89PNG\x00")+pad, name, item)+"--b--\r\n",
			"application/octet-stream|"+pad+item+"\x00"+pad,
		), "|")
		small := request(pick("POST", "POST", "GET"))
		small.Headers = map[string]string{"content-type": mediaType}
		large := small
		if small.Body = body; action.IsBinary([]byte(body)) {
			small.Body, small.BodyEncoding = base64.StdEncoding.EncodeToString([]byte(body)), "base64"
		}
		large.LargeBody = searchIn(tinyWindows, small.Method, body, 50, new(Memo))
		pairs = append(pairs, [2]action.Action{small, large})
	}
	seen, covered := map[int]bool{}, 0
	for range 150 {
		source := randomPolicy(pick)
		p, err := policy.Parse([]byte(source), nil)
		if err != nil { // Not every match may have past_boundary.
			continue
		}
		var grants [][]policy.Granted
		for range 20 {
			pair := pairs[random.IntN(len(pairs))]
			small, large := p.Decide(policy.Input{Action: pair[0]}), p.Decide(policy.Input{Action: pair[1]})
			if seen[leniency(small)] = true; leniency(large) > leniency(small) || len(large.Approvers) < len(small.Approvers) && large.Effect != policy.Deny {
				t.Fatalf("%s%s %q\nsmall: %+v\nlarge: %+v", source, pair[0].Method, pair[0].Body, small, large)
			}
			if small.Settleable() {
				grants = append(grants, []policy.Granted{{Exact: small.ExactScope("earlier", "")}})
			}
			if small.Wide != nil {
				grants = append(grants, []policy.Granted{{Wide: small.Wide}})
			}
			for _, grant := range grants {
				covers := func(d policy.Decision) bool {
					return d.Settleable() && policy.Covering(grant, d.ExactScope("this", ""), d.Asked) != nil
				}
				if !covers(large) {
					continue
				}
				if covered++; !covers(small) && !small.Passes() {
					t.Fatalf("%s%+v covers %q only when it is large", source, grant, pair[0].Body)
				}
			}
		}
	}
	if len(seen) < 5 || covered == 0 {
		t.Errorf("the cases meet only %v, and %d grants", seen, covered)
	}
}
