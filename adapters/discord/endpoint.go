package discord

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"github.com/bwmarrin/discordgo"
)

const (
	maxInteractionBytes = 1 << 20
	maxSignatureAge     = 5 * time.Minute
)

// ServeHTTP is the Interactions Endpoint. Discord sends bad signatures on purpose, so a refusal is not logged.
func (s *Surface) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.key == nil {
		http.Error(w, "Discord is connected over the Gateway. Set COUNTERSIGN_DISCORD_PUBLIC_KEY to use this endpoint.", http.StatusNotFound)
		return
	}
	if r.ContentLength > maxInteractionBytes {
		http.Error(w, "An interaction is 1 MiB at most.", http.StatusRequestEntityTooLarge)
		return
	}
	r.Body = http.MaxBytesReader(w, r.Body, maxInteractionBytes)
	if !fresh(r.Header.Get("X-Signature-Timestamp")) || !discordgo.VerifyInteraction(r, s.key) {
		http.Error(w, "The signature is wrong, or its time is more than 5 minutes from this server's.", http.StatusUnauthorized)
		return
	}
	var in interaction
	switch err := json.NewDecoder(r.Body).Decode(&in); {
	case err == nil && in.Type == discordgo.InteractionPing:
		writeResponse(w, []byte(`{"type":1}`))
	case err == nil && in.fromPerson():
		s.serveInteraction(w, in)
	default:
		http.Error(w, "This is not a click, a form or a command.", http.StatusBadRequest)
	}
}

// serveInteraction returns with the first response. Whatever follows that goes on after the request has ended.
func (s *Surface) serveInteraction(w http.ResponseWriter, in interaction) {
	first := make(chan json.RawMessage, 1)
	e := exchange{api: s.api, in: in, overHTTP: true, answered: func(body json.RawMessage) {
		select {
		case first <- body:
		default:
		}
	}}
	if !s.work.start(func(ctx context.Context) { defer s.survive(); s.respond(ctx, e) }) {
		http.Error(w, "The server is shutting down.", http.StatusServiceUnavailable)
	} else if body := <-first; body != nil {
		writeResponse(w, body)
	} else {
		w.WriteHeader(http.StatusAccepted)
	}
}

func fresh(timestamp string) bool {
	seconds, err := strconv.ParseInt(timestamp, 10, 64)
	return err == nil && time.Since(time.Unix(seconds, 0)).Abs() <= maxSignatureAge
}

func writeResponse(w http.ResponseWriter, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(body) // If Discord has hung up, the card still comes to show the decision.
}
