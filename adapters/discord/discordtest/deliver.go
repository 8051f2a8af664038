package discordtest

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// ErrNoResponse is what a person sees as "This interaction failed": no valid response came within 3 seconds.
var ErrNoResponse = errors.New("the application did not respond")

type wireInteraction struct {
	ID        string       `json:"id"`
	AppID     string       `json:"application_id"`
	Type      int          `json:"type"`
	Token     string       `json:"token"`
	Version   int          `json:"version"`
	GuildID   string       `json:"guild_id,omitempty"`
	ChannelID string       `json:"channel_id,omitempty"`
	Member    *wireMember  `json:"member,omitempty"`
	User      *wireUser    `json:"user,omitempty"`
	Message   *wireMessage `json:"message,omitempty"`
	Data      *wireData    `json:"data,omitempty"`
}

type wireData struct {
	Name          string       `json:"name,omitempty"`
	Type          int          `json:"type,omitempty"`
	Options       []wireOption `json:"options,omitempty"`
	CustomID      string       `json:"custom_id,omitempty"`
	ComponentType int          `json:"component_type,omitempty"`
	Values        []string     `json:"values,omitempty"`
	Components    []wireField  `json:"components,omitempty"`
}

type wireOption struct {
	Name  string `json:"name"`
	Type  int    `json:"type"`
	Value string `json:"value,omitempty"`
}

type wireField struct {
	Type      int             `json:"type"`
	CustomID  string          `json:"custom_id,omitempty"`
	Value     json.RawMessage `json:"value,omitempty"`
	Values    []string        `json:"values,omitzero"`
	Component *wireField      `json:"component,omitempty"`
}

// SetEndpoint saves an Interactions Endpoint URL, which moves every interaction from the Gateway to signed HTTP.
// As Discord does, it refuses an endpoint that fails a ping or accepts a bad signature.
func (s *Server) SetEndpoint(ctx context.Context, url string) error {
	ping := encode(wireInteraction{ID: "1", AppID: AppID, Type: interactionPing, Token: "ping", Version: 1})
	var pong struct {
		Type int `json:"type"`
	}
	answer, _, err := post(ctx, url, ping, s.Sign(ping, time.Now()))
	if err != nil {
		return err
	}
	if answer.status != http.StatusOK || decodeExactly(answer.body, &pong, "type") != nil || pong.Type != interactionPing {
		return fmt.Errorf("the endpoint answered a ping with %d %s", answer.status, answer.body)
	}
	answer, _, err = post(ctx, url, ping, s.Sign([]byte("something else"), time.Now()))
	if err != nil {
		return err
	}
	if answer.status != http.StatusUnauthorized {
		return fmt.Errorf("the endpoint answered a bad signature with %d", answer.status)
	}
	defer s.write()()
	s.endpoint = url
	return nil
}

// Sign returns the headers that Discord would send with this body at that time.
func (s *Server) Sign(body []byte, at time.Time) http.Header {
	timestamp := strconv.FormatInt(at.Unix(), 10)
	header := http.Header{}
	header.Set("Content-Type", "application/json")
	header.Set("X-Signature-Timestamp", timestamp)
	header.Set("X-Signature-Ed25519", hex.EncodeToString(ed25519.Sign(s.key, append([]byte(timestamp), body...))))
	return header
}

func post(ctx context.Context, url string, body []byte, header http.Header) (reply, map[string]File, error) {
	ctx, cancel := context.WithTimeout(ctx, responseDeadline)
	defer cancel()
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return reply{}, nil, err
	}
	r.Header, r.Close = header, true
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		return reply{}, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return reply{status: response.StatusCode}, nil, nil
	}
	data, uploads, err := readBody(response.Header, response.Body)
	return reply{response.StatusCode, data}, uploads, err
}

// deliver sends the interaction, and waits until the person has a response and no "thinking" placeholder is left.
func (s *Server) deliver(ctx context.Context, i *Interaction, data wireData) (*Interaction, error) {
	unlock := s.write()
	i.server, i.id, i.sent = s, s.newID(), s.now()
	i.token = "interaction-token-" + i.id
	s.interactions[i.token] = i
	event, endpoint, sessions := encode(i.wire(data)), s.endpoint, len(s.gateway.sessions)
	if endpoint == "" {
		for _, session := range s.gateway.sessions {
			session.dispatch("INTERACTION_CREATE", event)
		}
	}
	unlock()

	deadline, cancel := context.WithTimeout(ctx, responseDeadline)
	defer cancel()
	if endpoint != "" {
		if err := s.deliverOverHTTP(deadline, i, endpoint, event); err != nil {
			return i, fmt.Errorf("%w: %w", ErrNoResponse, err)
		}
	} else if sessions == 0 {
		return i, fmt.Errorf("%w: nothing is connected to the Gateway", ErrNoResponse)
	}
	if s.Wait(deadline, func() bool { defer s.read()(); return i.response != 0 }) != nil {
		return i, ErrNoResponse
	}
	return i, s.Wait(ctx, func() bool { defer s.read()(); return i.original == nil || !i.original.loading })
}

func (s *Server) deliverOverHTTP(ctx context.Context, i *Interaction, endpoint string, event []byte) error {
	answer, uploads, err := post(ctx, endpoint, event, s.Sign(event, time.Now()))
	if err != nil || answer.status == http.StatusAccepted {
		return err
	}
	if answer.status == http.StatusOK {
		defer s.write()()
		if answer = s.respond(i, answer.body, uploads); answer.status == http.StatusNoContent {
			return nil
		}
	}
	return fmt.Errorf("status %d %s", answer.status, answer.body)
}

func (i *Interaction) wire(data wireData) wireInteraction {
	w := wireInteraction{ID: i.id, AppID: AppID, Type: i.kind, Token: i.token, Version: 1, ChannelID: i.channel.id, Data: &data}
	if member := i.user.member(); i.channel.recipient == nil {
		w.GuildID, w.Member = i.user.profile.Guild, &member
	} else {
		w.User = &member.User
	}
	if i.source != nil {
		w.Message = i.source.wire()
	}
	return w
}
