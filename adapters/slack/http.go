package slack

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/slackevents"
)

// maxRequestBytes holds a view of 250 kB, which Slack sends back form-encoded.
const maxRequestBytes = 1 << 20

// A handler deals with one payload, whichever way it came.
type handler func(context.Context, acknowledge)

// ServeHTTP serves POST /slack/interactions, /slack/commands and /slack/events.
func (s *Surface) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	parse := s.parserFor(r.URL.Path)
	if parse == nil || s.config.SigningSecret == "" {
		http.NotFound(w, r)
		return
	}
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "Slack sends POST requests here.", http.StatusMethodNotAllowed)
		return
	}
	body, ok := s.readSigned(w, r)
	if !ok {
		return
	}
	handle, err := parse(body)
	if err != nil {
		http.Error(w, "The body is not what Slack sends to this route. Check the URLs in the app's settings.", http.StatusBadRequest)
		return
	}
	s.serve(w, r, handle)
}

func (s *Surface) readSigned(w http.ResponseWriter, r *http.Request) ([]byte, bool) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, "The body is over 1 MiB.", http.StatusRequestEntityTooLarge)
		return nil, false
	}
	if err != nil {
		http.Error(w, "The body broke off.", http.StatusBadRequest)
		return nil, false
	}
	// Slack's check of our certificate may be unsigned. It wants a 200 and nothing else.
	if form, _ := url.ParseQuery(string(body)); form.Get("ssl_check") == "1" {
		return nil, false
	}
	if err := verify(r.Header, body, s.config.SigningSecret); err != nil {
		s.log.Warn("Refused a request that Slack did not sign. If it came from Slack, check COUNTERSIGN_SLACK_SIGNING_SECRET and this machine's clock.", "error", err)
		http.Error(w, "The signature is missing, wrong or more than 5 minutes old.", http.StatusUnauthorized)
		return nil, false
	}
	return body, true
}

func verify(header http.Header, body []byte, secret string) error {
	verifier, err := slack.NewSecretsVerifier(header, secret)
	if err != nil {
		return err
	}
	if _, err := verifier.Write(body); err != nil {
		return err
	}
	return verifier.Ensure()
}

// serve responds as soon as the handler acknowledges, and lets it go on.
func (s *Surface) serve(w http.ResponseWriter, r *http.Request, handle handler) {
	acked := make(chan json.RawMessage, 1)
	s.spawn(r.Context(), func(ctx context.Context) {
		defer close(acked)
		handle(ctx, func(body json.RawMessage) { acked <- body })
	})
	switch body, ok := <-acked; {
	case !ok:
		http.Error(w, "Countersign failed; its log has the cause.", http.StatusInternalServerError)
	case body != nil:
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(body) // If Slack has hung up, it tells the user.
	}
}

func (s *Surface) parserFor(path string) func(body []byte) (handler, error) {
	switch path {
	case "/slack/interactions":
		return s.parseInteraction
	case "/slack/commands":
		return s.parseCommand
	case "/slack/events":
		return s.parseEvent
	}
	return nil
}

func (s *Surface) parseInteraction(body []byte) (handler, error) {
	form, err := url.ParseQuery(string(body))
	var in slack.InteractionCallback
	if err == nil {
		err = json.Unmarshal([]byte(form.Get("payload")), &in)
	}
	return func(ctx context.Context, ack acknowledge) { s.onInteraction(ctx, &in, ack) }, err
}

func (s *Surface) parseCommand(body []byte) (handler, error) {
	form, err := url.ParseQuery(string(body))
	if err != nil || form.Get("user_id") == "" {
		return nil, errors.New("no slash command")
	}
	command, err := slack.SlashCommandParse(&http.Request{Form: form, PostForm: form})
	return func(ctx context.Context, ack acknowledge) { s.onCommand(ctx, command, ack) }, err
}

func (s *Surface) parseEvent(body []byte) (handler, error) {
	var outer struct{ Type, Challenge string }
	if err := json.Unmarshal(body, &outer); err != nil {
		return nil, err
	}
	if outer.Type == slackevents.URLVerification {
		answer, err := json.Marshal(struct {
			Challenge string `json:"challenge"`
		}{outer.Challenge})
		return func(_ context.Context, ack acknowledge) { ack(answer) }, err
	}
	// An event of a type that slack-go does not know is acknowledged too, or Slack would turn events off.
	event, _ := slackevents.ParseEvent(body, slackevents.OptionNoVerifyToken())
	return func(ctx context.Context, ack acknowledge) { s.onEvent(ctx, event, ack) }, nil
}
