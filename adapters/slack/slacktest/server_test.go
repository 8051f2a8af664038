package slacktest_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
)

const (
	button = `{"type":"button","action_id":"a","text":{"type":"plain_text","text":"Go"}}`
	modal  = `{"type":"modal","title":{"type":"plain_text","text":"T"},"blocks":[{"type":"divider"}]}`
)

type answer struct{ Error, TS string }

func call(t *testing.T, s *slacktest.Server, method string, pairs ...string) (a answer) {
	t.Helper()
	form := url.Values{"token": {slacktest.BotToken}, "channel": {slacktest.Channel}}
	for pair := range slices.Chunk(pairs, 2) {
		form.Set(pair[0], pair[1])
	}
	response, err := http.PostForm(s.APIURL()+method, form)
	if err == nil {
		err = errors.Join(json.NewDecoder(response.Body).Decode(&a), response.Body.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func section(kind, text string) string {
	return `{"type":"section","text":{"type":"` + kind + `","text":"` + text + `"}}`
}

func input(element string) string {
	return `{"type":"input","label":{"type":"plain_text","text":"L"},"element":{` + element + `}}`
}

func options(count int) string {
	var list []string
	for i := range count {
		list = append(list, fmt.Sprintf(`{"text":{"type":"plain_text","text":"a"},"value":"%d"}`, i))
	}
	return "[" + strings.Join(list, ",") + "]"
}

func TestRefusesInvalidBlocks(t *testing.T) {
	s := slacktest.New(t)
	s.LiftRateLimits()
	for name, blocks := range map[string]string{
		"3001 characters":      section("mrkdwn", strings.Repeat("a", 3001)),
		"3001 once escaped":    section("plain_text", strings.Repeat("&", 600)+"a"),
		"empty text":           section("plain_text", ""),
		"emoji on mrkdwn":      `{"type":"section","text":{"type":"mrkdwn","text":"a","emoji":false}}`,
		"verbatim on plain":    `{"type":"section","text":{"type":"plain_text","text":"a","verbatim":true}}`,
		"51 blocks":            strings.Repeat(`{"type":"divider"},`, 50) + `{"type":"divider"}`,
		"same action ID":       `{"type":"actions","elements":[` + button + "," + button + `]}`,
		"long label":           `{"type":"actions","elements":[` + strings.Replace(button, "Go", strings.Repeat("a", 76), 1) + `]}`,
		"six in an overflow":   `{"type":"actions","elements":[{"type":"overflow","options":` + options(6) + `}]}`,
		"eleven checkboxes":    input(`"type":"checkboxes","options":` + options(11)),
		"none picked at first": input(`"type":"checkboxes","initial_options":[],"options":` + options(2)),
		"picked but no option": input(`"type":"multi_static_select","initial_options":` + options(3) + `,"options":` + options(2)),
		"decimals unstated":    input(`"type":"number_input"`),
		"decimal integer":      input(`"type":"number_input","is_decimal_allowed":false,"initial_value":"1.5"`),
		"no date":              input(`"type":"datepicker","initial_date":"2026-02-30"`),
		"over its max_length":  input(`"type":"plain_text_input","max_length":1,"initial_value":"ab"`),
		"list with no style":   `{"type":"rich_text","elements":[{"type":"rich_text_list","elements":[{"type":"rich_text_section","elements":[{"type":"text","text":"a"}]}]}]}`,
		"empty rich text":      `{"type":"rich_text","elements":[]}`,
		"untyped code":         `{"type":"rich_text","elements":[{"type":"","elements":[{"type":"text","text":"a"}]}]}`,
	} {
		if got := call(t, s, "chat.postMessage", "blocks", "["+blocks+"]"); got.Error != "invalid_blocks" || len(s.Violations()) != 1 {
			t.Errorf("%s: got %+v", name, got)
		}
	}
	full := section("mrkdwn", strings.Repeat("a", 3000))
	if got := call(t, s, "chat.postMessage", "blocks", "["+strings.Repeat(full+",", 3)+full+"]"); got.Error != "msg_blocks_too_long" {
		t.Errorf("12,000 characters: got %+v", got)
	}
	if got := call(t, s, "chat.postMessage", "blocks", "["+full+"]"); got.Error != "" || len(s.Messages()) != 1 {
		t.Errorf("3000 characters: got %+v", got)
	}
}

func TestUpdateTakesLessTextThanAPost(t *testing.T) {
	s, text := slacktest.New(t), strings.Repeat("a", 4001)
	posted := call(t, s, "chat.postMessage", "text", text)
	if got := call(t, s, "chat.update", "ts", posted.TS, "text", text); posted.Error != "" || got.Error != "msg_too_long" || len(s.Violations()) != 1 {
		t.Errorf("post: %+v, update: %+v", posted, got)
	}
}

func TestUnescapedMarkupComesAlive(t *testing.T) {
	s := slacktest.New(t)
	call(t, s, "chat.postMessage", "blocks", "["+section("mrkdwn", "@here <@U1> *ok* <https://a.test|b.test> &lt;!channel&gt;")+"]")
	m := s.Messages()[0]
	if m.Text != "@here @U1 ok b.test <!channel>" || !slices.Equal(m.Pings, []string{"here", "U1"}) || len(m.Links) != 1 || !m.Unfurls {
		t.Errorf("got %+v", m)
	}
}

func TestLimitsPostsByChannel(t *testing.T) {
	s := slacktest.New(t)
	s.AddChannel(slacktest.Conversation{ID: "C0OTHER"})
	for call(t, s, "chat.postMessage", "text", "a").Error != "ratelimited" {
		if len(s.Messages()) > 50 {
			t.Fatal("no limit")
		}
	}
	other := call(t, s, "chat.postMessage", "text", "a", "channel", "C0OTHER")
	s.Advance(time.Second)
	if later := call(t, s, "chat.postMessage", "text", "a"); other.Error != "" || later.Error != "" {
		t.Errorf("another channel: %+v, a second later: %+v", other, later)
	}
}

func TestTriggerWorksOnceAndForThreeSeconds(t *testing.T) {
	s, triggers := slacktest.New(t), make(chan string, 2)
	app := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { triggers <- r.FormValue("trigger_id") }))
	defer app.Close()
	ada := s.AddUser(slacktest.User{ID: "U0ADA"})
	if err := ada.Command(""); !errors.Is(err, slacktest.ErrNoAck) {
		t.Errorf("with no app, Command = %v", err)
	}
	s.DeliverTo(app.URL)
	if err := errors.Join(ada.Command(""), ada.Command("")); err != nil {
		t.Fatal(err)
	}
	open := func(trigger string) string {
		return call(t, s, "views.open", "trigger_id", trigger, "view", modal).Error
	}
	first := <-triggers
	got := []string{open(first), open(first)}
	s.Advance(3 * time.Second)
	if got = append(got, open(<-triggers)); !slices.Equal(got, []string{"", "exchanged_trigger_id", "expired_trigger_id"}) {
		t.Errorf("got %q", got)
	}
}
