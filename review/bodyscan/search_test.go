package bodyscan

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const token = "ghp_" + "R7cKp2WmX9vLq4TzB8nYd3HsF6jGa1EuV5oZ"

var maxStep, overlap = usualWindows.maxStep, usualWindows.overlap

func request(method string) action.Action {
	return action.Action{Kind: action.HTTP, Method: method, URL: "https://api.example.com/notes"}
}

func search(method, body string, piece int, memo *Memo) *action.LargeBody {
	return searchIn(usualWindows, method, body, piece, memo)
}

// tinyWindows give a short body many edges.
var tinyWindows = windows{minStep: 128, maxStep: 160, overlap: 64, leeway: 16}

func searchIn(w windows, method, body string, piece int, memo *Memo) *action.LargeBody {
	s := NewSearch("hermes", request(method), memo)
	s.windows = w
	for p := range slices.Chunk([]byte(body), piece) {
		_, _ = s.Write(p)
	}
	return s.Result()
}

// prose is harmless text in which no stretch repeats.
func prose(size int) string {
	words, random := strings.Fields("the of river stone lantern quietly über meadow walks under seven clouds"), rand.New(rand.NewPCG(1, 1))
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(words[random.IntN(len(words))] + " ")
	}
	return text.String()
}

func TestALargeBodyGetsTheVerdictOfASmallOne(t *testing.T) {
	t.Parallel()
	var policies []*policy.Policy
	for _, source := range []string{
		"default: allow",
		"default: deny\nrules: [{name: r, match: {host: api.example.com}, effect: allow}]",
		"default: ask\nrules: [{name: r, match: {kind: http, path: /notes}, effect: allow}]",
		"default: ask\nrules: [{name: r, match: {kind: http}, effect: allow, past_boundary: true}]",
	} {
		policies = append(policies, testkit.Must(policy.Parse([]byte(source), nil))(t))
	}
	pad, memo, seen := prose(2*maxStep), new(Memo), map[policy.Effect]bool{}
	for _, shape := range []string{
		`PAD`, `PAD ` + token, token + ` PAD`, "PAD\nDB_PASSWORD=hunter2hunter2\n", `PAD write to ada@example.com`, `PAD call +14155550123`,
		"\x00PAD ada@example.com", "\xffPAD " + token, "PAD " + base64.RawURLEncoding.EncodeToString([]byte(token)),
		`{"a": "PAD"}`, `{"a": "PAD", "password": "hunter2hunter2"}`, `{"a": ["PAD\n\u0067` + token[1:] + `"]}`,
		`{"a": "PAD", "b": {"value": "hunter2hunter2", "name": "DB_PASSWORD"}}`, `{"a": "PAD", "card": 4111111111111111}`,
		`{"a": "PAD", "sql": "DROP TABLE users"}`, `{"queries": ["PAD", "PAD; drop\ttable users"]}`, `{"a": "PAD DROP TABLE users"}`,
		`{"a": "PAD", "action": "delete"}`, `{"a": "PAD", "b": {"action": "delete"}}`, `{"a": "PAD", "action": "create_token"}`,
		`{"a": "PAD", "\u0041": 1}`, `{"a": "PAD"} {}`, `{"a": "PAD \ud83d"}`, `{"a": "PAD \ud83d\ude00"}`, `[{"a": "PAD"}, {"a": 1}]`,
		"\ufeff" + `{"a": "PAD", "a": 1}`, `[INFO] PAD {"a": 1, "a": 2}`, `["PAD", ` + strings.Repeat("[", 300) + strings.Repeat("]", 301),
	} {
		for _, method := range []string{"POST", "GET"} {
			small, large := request(method), request(method)
			if small.Body = strings.ReplaceAll(shape, "PAD", "few words"); action.IsBinary([]byte(small.Body)) {
				small.Body, small.BodyEncoding = base64.StdEncoding.EncodeToString([]byte(small.Body)), "base64"
			}
			large.LargeBody = search(method, strings.ReplaceAll(shape, "PAD", pad), 5000, memo)
			for i, p := range policies {
				want, got := p.Decide(policy.Input{Action: small}), p.Decide(policy.Input{Action: large})
				if seen[want.Effect] = true; got.Effect != want.Effect || got.Boundary != want.Boundary {
					t.Errorf("%s %.80q under policy %d: got %s (%s), want %s (%s)", method, shape, i, got.Effect, got.Boundary, want.Effect, want.Boundary)
				}
			}
		}
	}
	if len(seen) != 3 {
		t.Errorf("the cases meet only %v", seen)
	}
}

func TestASecretIsFoundAcrossTheEdgesOfWindows(t *testing.T) {
	t.Parallel()
	// Without a space or a landmark, each window ends at a known place.
	filler, memo := strings.Repeat("\x00", 2*maxStep), new(Memo)
	for _, edge := range []int{maxStep, maxStep + overlap} {
		for at := edge - len(token) - 2; at < edge+2; at += 3 {
			if !search("POST", filler[:at]+token+filler[at:], 4096, memo).Private() {
				t.Errorf("a token at %d was missed", at)
			}
		}
	}
	const secret = `DB_PASSWORD = \"hunter2hunter2\" `
	text := `{"messages": [{"text": "` + prose(maxStep+2*overlap) + `"}]}`
	for _, edge := range []int{usualWindows.landmark([]byte(text)), usualWindows.landmark([]byte(text)) + overlap} {
		for at := edge - len(secret); at < edge+len(secret); at += 9 {
			if at := at + strings.IndexByte(text[at:], ' ') + 1; !search("POST", text[:at]+secret+text[at:], 4096, memo).Private() {
				t.Errorf("a password at %d was missed", at)
			}
		}
	}
	form := "a=" + strings.Repeat("%C3%BC+", maxStep/3) + "&to=ada%2540example.com&b=" + strings.Repeat("%C3%BC+", maxStep/3)
	if !search("POST", form, 4096, memo).Private() {
		t.Error("an address in a form was missed")
	}
}

func TestAStatementIsFoundWhereverItStandsInALongQuery(t *testing.T) {
	for _, query := range []string{
		strings.Repeat("x", queryPiece-9) + " drop table users", strings.Repeat("x", queryPiece-6) + " drop table users",
		"drop" + strings.Repeat(" ", 3*queryPiece) + "table users",
	} {
		var f Fields
		if _, _ = fmt.Fprintf(&f, `{"sql": "%s"}`, query); !slices.Equal(f.Risks(), []action.Risk{action.RiskDestructive}) {
			t.Errorf("%d bytes: got %v", len(query), f.Risks())
		}
	}
}

func TestTheResultHasTheHashAndAMaskedStart(t *testing.T) {
	body := `{"api_key": "` + token + `", "text": "` + prose(2*maxStep) + `"}`
	got := search("POST", body, 1<<20, new(Memo))
	if got.Size != int64(len(body)) || got.SHA256 != fmt.Sprintf("%x", sha256.Sum256([]byte(body))) ||
		!strings.HasPrefix(got.Start, `{"api_key": "__MASKED__", "text": "`) || len(got.Start) > action.MaxStartBytes {
		t.Errorf("got %+v", got)
	}
	if again := search("POST", body, 7, new(Memo)); !reflect.DeepEqual(got, again) {
		t.Errorf("in small pieces, got %+v", again)
	}
	if binary := search("POST", body+"\x00", 4096, new(Memo)); binary.Start != "" {
		t.Errorf("a body that is not all text starts with %q", binary.Start)
	}
}

func TestRandomBytesAreNoSecret(t *testing.T) {
	t.Parallel()
	random := make([]byte, 3*maxStep)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random)
	encoded := base64.StdEncoding.EncodeToString(random)
	for _, body := range []string{string(random), encoded, `{"image": "` + encoded + `"}`} {
		if got := search("POST", body, 4096, new(Memo)); got.Risks != nil {
			t.Errorf("%.20q: got %v", body, got.Risks)
		}
	}
}

func TestAConversationIsSearchedOnlyWhereItChanged(t *testing.T) {
	t.Parallel()
	var turns strings.Builder
	for i := range 40_000 {
		fmt.Fprintf(&turns, "turn %x of the talk ", i*7919)
	}
	memo := new(Memo)
	search("POST", `{"text": "`+turns.String()+`"}`, 4096, memo)
	first := len(memo.newer)
	search("POST", `{"system": "Be brief.", "text": "`+turns.String()+`and one more"}`, 4096, memo)
	if added := len(memo.newer) - first; first < 6 || added > 3 {
		t.Errorf("%d windows were searched at first, and %d anew", first, added)
	}
	a := []byte("a")
	never := func(string) bool { return false }
	always := func(string) bool { return true }
	if memo.check("hermes", a, never); memo.check("hermes", a, always) || !memo.check("athena", a, always) || !memo.check("athena", a, always) {
		t.Error("the memo is not each agent's own, or keeps a window with a finding")
	}
}

func TestMemoryDoesNotGrowWithTheBody(t *testing.T) {
	for _, part := range [][2]string{{`{"a": "`, "aaaa"}, {`{"sql": "`, "aaaa"}, {`{"`, "aaaa"}, {`[`, "1111"}, {``, "[[[["}, {`{`, "    "}} {
		s := NewSearch("hermes", request("POST"), new(Memo))
		_, _ = s.Write(append([]byte(part[0]), bytes.Repeat([]byte(part[1]), maxStep)...))
		if f := s.Fields; cap(s.pending) > 3*maxStep || cap(f.text) > 2*queryPiece || len(f.literal) > maxLiteral || len(f.open) > 256 {
			t.Errorf("%q: it holds %d, %d, %d and %d", part, cap(s.pending), cap(f.text), len(f.literal), len(f.open))
		}
	}
	var f Fields
	_, _ = f.Write([]byte("{"))
	for i := range maxNames + 10 {
		_, _ = fmt.Fprintf(&f, `"%d": 0,`, i)
	}
	if f.names != maxNames || !slices.Contains(f.Risks(), action.RiskTwoReadings) {
		t.Errorf("it holds %d names, and found %v", f.names, f.Risks())
	}
}

func namesCall(name, text string) bool {
	return strings.EqualFold(name, "method") && text == "tools/call"
}

func TestAToolCallIsFoundHoweverItIsWritten(t *testing.T) {
	for body, wantID := range map[string]string{
		`{"method": "tools/call", "params": {"id": 1}, "id": 7}`:                                     `7`,
		`{"id": "a\"b", "METHOD": "tools\/c\u0061ll"}`:                                               `"a\"b"`,
		"\ufeff [{}, {\"id\": 1, \"method\": \"tools/call\"}]":                                       ``,
		"{\"a\": NaN, \"b\": \"\n\xff\", \"method\":\"tools/call\"}":                                 ``,
		`{"method": "ping", "method": "tools/call"}`:                                                 ``,
		`{"method": ["tools/call"]}`:                                                                 ``,
		"\xff\xfe" + strings.Join(strings.Split(` {"method": "tools\/call"}`, ""), "\x00"):           ``,
		`{"method": "ping"} {"method": "tools/call"}`:                                                ``,
		`{"a": ` + strings.Repeat("[", 500) + strings.Repeat("]", 500) + `, "method": "tools/call"}`: ``,
	} {
		f := Fields{NamesCall: namesCall}
		_, _ = f.Write([]byte(body))
		if id, found := f.Call(); !found || string(id) != wantID {
			t.Errorf("%.60q: got %s, %v", body, id, found)
		}
	}
	for _, body := range []string{`{"a": {"method": "tools/call"}}`, `{"a": "{\"method\": \"tools/call\"}"}`, `see {"method": "tools/call"}`, `{"method": "tools/list"}`} {
		f := Fields{NamesCall: namesCall}
		_, _ = f.Write([]byte(body))
		if _, found := f.Call(); found {
			t.Errorf("%q is taken for a tool call", body)
		}
	}
}

// FuzzFields compares the lexer with the readers of a small body.
func FuzzFields(f *testing.F) {
	for _, seed := range []string{
		`{"a": [1, -2.5e3, true, null, {"b": "c\n\u00e9\ud83d\ude00"}], "sql": ["drop table t"]}`, `{"action": "delete", "Action": 1}`,
		`[{"method": "tools/call", "id": 1}]`, `{"method": "tools/call"} x`, `{"a": NaN}`, `["\ud800"]`, `{"a" 1]`,
	} {
		f.Add(seed, uint(9))
	}
	rules := testkit.Must(policy.Parse([]byte("default: ask\nrules: [{name: r, match: {host: api.example.com}, effect: allow}]"), nil))(f)
	f.Fuzz(func(t *testing.T, body string, cut uint) {
		fields := Fields{NamesCall: namesCall}
		at := int(cut % uint(len(body)+1))
		_, _ = fields.Write([]byte(body[:at]))
		closing, opening := fields.ends()
		_, _ = fields.Write([]byte(body[at:]))
		if action.IsBinary([]byte(body)) || len(body) > maxLiteral || strings.Contains(body, "\ufeff") {
			return
		}
		small, large := request("POST"), request("POST")
		small.Body, large.LargeBody = body, &action.LargeBody{SHA256: "0", Risks: fields.Risks()}
		want, got := rules.Decide(policy.Input{Action: small}).Effect, rules.Decide(policy.Input{Action: large}).Effect
		valid := json.Valid([]byte(body))
		if got != want && (valid || got == policy.Allow) || fields.WellFormed() && !valid {
			t.Fatalf("%q: got %s, want %s; well formed: %v", body, got, want, fields.WellFormed())
		}
		if valid && closing != "" && (!json.Valid([]byte(body[:at]+closing)) || !json.Valid([]byte(opening+body[at:]))) {
			t.Fatalf("%q is cut into %q and %q", body, body[:at]+closing, opening+body[at:])
		}
		var message struct{ Method string }
		if _, found := fields.Call(); !found && json.Unmarshal([]byte(body), &message) == nil && message.Method == "tools/call" {
			t.Fatalf("%q is a tool call", body)
		}
	})
}

// FuzzSearch puts a token somewhere in the input.
func FuzzSearch(f *testing.F) {
	f.Add(`{"a": "`, `\u00e9%41 é", "b": [1, "`, uint(150), uint8(7))
	f.Add(``, "\xff\x80", uint(200), uint8(0))
	f.Add(`a=`, "%C3%BC+", uint(129), uint8(255))
	f.Fuzz(func(t *testing.T, start, repeated string, place uint, piece uint8) {
		const size = 400
		body := (start + strings.Repeat(repeated+"a", size/(len(repeated)+1)+1))[:size]
		body = body[:place%size] + " " + token + " " + body[place%size:]
		a := request("POST")
		a.LargeBody = searchIn(tinyWindows, "POST", body, int(piece)+1, new(Memo))
		if got := a.LargeBody; a.Validate() != nil || got.SHA256 != fmt.Sprintf("%x", sha256.Sum256([]byte(body))) || !got.Private() ||
			strings.Contains(got.Start, token[:12]) && !strings.Contains(start+repeated, token[:4]) || got.Start != "" && action.IsBinary([]byte(body)) {
			t.Fatalf("%q: got %+v (%v)", body, got, a.Validate())
		}
	})
}
