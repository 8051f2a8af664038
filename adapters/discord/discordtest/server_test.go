package discordtest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"
)

const messagesPath = "channels/" + ChannelID + "/messages"

// call returns the status and Discord's error code.
func call(t *testing.T, s *Server, method, path, body string) (status, code int) {
	t.Helper()
	r := httptest.NewRequest(method, "/api/v10/"+path, strings.NewReader(body))
	r.Header = http.Header{"Authorization": {"Bot " + Token}, "User-Agent": {"DiscordBot (test, 1)"}, "Content-Type": {"application/json"}}
	answer := httptest.NewRecorder()
	s.http.Config.Handler.ServeHTTP(answer, r)
	var refused problem
	if answer.Code >= http.StatusBadRequest && json.Unmarshal(answer.Body.Bytes(), &refused) != nil {
		t.Errorf("the refusal %q is not JSON", answer.Body)
	}
	return answer.Code, refused.Code
}

func v2(components ...string) string {
	return `{"flags":32768,"components":[` + strings.Join(components, ",") + `]}`
}

func text(content string) string { return fmt.Sprintf(`{"type":10,"content":%q}`, content) }

func row(buttons ...string) string {
	return `{"type":1,"components":[` + strings.Join(buttons, ",") + `]}`
}

func button(label, id string) string {
	return fmt.Sprintf(`{"type":2,"style":2,"label":%q,"custom_id":%q}`, label, id)
}

func TestRefusesWhatDiscordRefuses(t *testing.T) {
	s := New(t)
	var six []string
	for i := range 6 {
		six = append(six, button("b", fmt.Sprint(i)))
	}
	container := func(inside ...string) string { return `{"type":17,"components":[` + strings.Join(inside, ",") + `]}` }
	for reason, body := range map[string]string{
		"empty message":              `{}`,
		"content length":             `{"content":"` + strings.Repeat("x", 2001) + `"}`,
		`unknown key "Content"`:      `{"Content":"x"}`,
		`unknown key "label"`:        v2(`{"type":10,"content":"x","label":"x"}`),
		"without the V2 flag":        `{"components":[` + text("x") + `]}`,
		"with the V2 flag":           `{"flags":32768,"content":"x"}`,
		"TEXT_SIZE_EXCEEDED: 4001":   v2(text(strings.Repeat("😀", 1000)), text(strings.Repeat("x", 2000)), row(button("b", "1"))),
		"number of components":       v2(container(slices.Repeat([]string{text("x")}, 40)...)),
		"not allowed in a container": v2(container(container(text("x")))),
		"content is required":        v2(text(" ")),
		"button label length":        v2(row(button(strings.Repeat("x", 81), "1"))),
		"custom_id is required":      v2(row(button("b", ""))),
		"CUSTOM_ID_DUPLICATED":       v2(row(button("a", "done"), button("b", "done"))),
		"buttons in a row":           v2(row(six...)),
		"needs an accessory":         v2(`{"type":9,"components":[` + text("x") + `]}`),
		"ATTACHMENT_NOT_FOUND":       v2(`{"type":13,"file":{"url":"attachment://a"}}`),
		"gallery items":              v2(`{"type":12,"items":[]}`),
		"a gallery can't show":       v2(`{"type":12,"items":[{"media":{"url":"attachment://a.txt"}}]}`),
		"type 21 is not allowed":     v2(row(`{"type":21,"custom_id":"r","options":[]}`)),
		"nonce length":               `{"content":"x","nonce":"` + strings.Repeat("n", 26) + `"}`,
		"parse must be a list":       `{"content":"x","allowed_mentions":{"parse":null}}`,
		"both in parse":              `{"content":"x","allowed_mentions":{"parse":["users"],"users":["1"]}}`,
		"REPLIES_UNKNOWN_MESSAGE":    `{"content":"x","message_reference":{"message_id":"1"}}`,
	} {
		s.Advance(time.Second)
		_, code := call(t, s, http.MethodPost, messagesPath, body)
		if violations := s.TakeViolations(); code != 50035 || len(violations) != 1 || !strings.Contains(violations[0], reason) {
			t.Errorf("%s: code %d, violations %q", reason, code, violations)
		}
	}
}

func TestRefusesInputsPastTheirLimits(t *testing.T) {
	options := func(n int) string {
		var all []string
		for i := range n {
			all = append(all, fmt.Sprintf(`{"label":"o","value":"%d"}`, i))
		}
		return `"options":[` + strings.Join(all, ",") + `]`
	}
	for reason, input := range map[string]string{
		"between 2 and 10, not 1":  `"type":21,` + options(1),
		"between 1 and 10, not 11": `"type":22,` + options(11),
		"between 1 and 25, not 26": `"type":3,` + options(26),
		"max_values":               `"type":3,"max_values":3,` + options(2),
		"can't be 0":               `"type":22,"min_values":0,` + options(2),
		"disabled":                 `"type":3,"disabled":true,` + options(2),
		"value length":             `"type":4,"style":1,"max_length":2,"value":"abc"`,
	} {
		_, err := decodeModal([]byte(`{"custom_id":"m","title":"t","components":[{"type":18,"label":"l","component":{"custom_id":"i",` + input + `}}]}`))
		if err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("%s: got %v", reason, err)
		}
	}
}

func TestCarelessMarkupShows(t *testing.T) {
	s := New(t)
	call(t, s, http.MethodPost, messagesPath, v2(text("# Approved\n[safe](https://evil.example) `<@1>` @everyone"), text(strings.Repeat(`\*`, 200))))
	m := s.Messages(ChannelID)[0]
	if got := fmt.Sprint(m.Styled, m.Links, m.Pinged); got != "[Approved] [https://evil.example] [1 everyone]" {
		t.Errorf("styled, links and pinged: %s", got)
	}
	if stars := strings.Count(m.Text, "*"); stars != maxSpans+1 {
		t.Errorf("%d stars show", stars)
	}
}

func TestANonceHoldsForMinutes(t *testing.T) {
	s := New(t)
	for i, wait := range []time.Duration{0, time.Minute, time.Hour} {
		s.Advance(wait)
		call(t, s, http.MethodPost, messagesPath, `{"content":"x","nonce":"n","enforce_nonce":true}`)
		if got, want := len(s.Messages(ChannelID)), 1+i/2; got != want {
			t.Errorf("after %v there are %d messages, want %d", wait, got, want)
		}
	}
}

// pending is a click that waits for its first response, and the paths to give that and to follow up.
func pending(s *Server) (callback, followUp string) {
	defer s.write()()
	c := s.channels[ChannelID]
	i := &Interaction{server: s, id: s.newID(), kind: interactionComponent, channel: c, sent: s.now(), source: s.store(c, body{content: "card"}, nil)}
	s.interactions["t"+i.id] = i
	return "interactions/" + i.id + "/t" + i.id + "/callback", "webhooks/" + AppID + "/t" + i.id
}

func TestResponsesKeepTheirOrderAndDeadline(t *testing.T) {
	s := New(t)
	const modal = `{"type":9,"data":{"custom_id":"c","title":"t","components":[{"type":10,"content":"x"}]}}`
	expect := func(path, body string, want int) {
		t.Helper()
		if _, code := call(t, s, http.MethodPost, path, body); code != want {
			t.Errorf("%s: code %d, want %d", body, code, want)
		}
	}
	callback, followUp := pending(s)
	expect(followUp, `{"content":"early"}`, 10015)
	expect(callback, `{"type":6}`, 0)
	expect(callback, modal, 40060)
	expect(followUp, `{"content":"in time"}`, 0)
	late, _ := pending(s)
	s.Advance(responseDeadline + time.Millisecond)
	expect(late, modal, 10062)
	s.Advance(tokenLifetime)
	expect(followUp, `{"content":"late"}`, 50027)
}

func TestAnEndpointThatChecksNoSignatureIsRefused(t *testing.T) {
	s := New(t)
	careless := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"type":1}`)
	}))
	defer careless.Close()
	if err := s.SetEndpoint(t.Context(), careless.URL); err == nil || !strings.Contains(err.Error(), "bad signature") {
		t.Errorf("got %v", err)
	}
}

func TestAClickWithNothingConnectedFails(t *testing.T) {
	s := New(t)
	call(t, s, http.MethodPost, messagesPath, v2(row(button("yes", "1"))))
	if _, err := s.AddUser(Profile{Name: "ada"}).Click(context.Background(), s.Messages(ChannelID)[0], "yes"); !errors.Is(err, ErrNoResponse) {
		t.Errorf("got %v", err)
	}
}
