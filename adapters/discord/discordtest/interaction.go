package discordtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"
)

const (
	interactionPing      = 1
	interactionCommand   = 2
	interactionComponent = 3
	interactionModal     = 5

	respondMessage        = 4
	respondThinking       = 5
	respondDeferredUpdate = 6
	respondUpdate         = 7
	respondModal          = 9

	responseDeadline = 3 * time.Second
	tokenLifetime    = 15 * time.Minute
)

// Interaction is one click, form or command of a person's, with what the application made of it.
type Interaction struct {
	server  *Server
	user    *User
	id      string
	token   string
	kind    int
	channel *channel
	source  *stored // the message clicked, if any
	sent    time.Time

	response  int // the type of the first response; zero until there is one
	responses int
	original  *stored
	replies   []*stored
	modal     *modal
}

// Replies returns the messages that answer the interaction, as they stand now. One that it replaced in place counts.
func (i *Interaction) Replies() []Message {
	defer i.server.read()()
	var replies []Message
	for _, m := range i.replies {
		replies = append(replies, i.server.view(m))
	}
	return replies
}

// Responses counts the attempts at a first response, of which all but one were refused.
func (i *Interaction) Responses() int {
	defer i.server.read()()
	return i.responses
}

// Deferred reports whether the first response only asked for more time.
func (i *Interaction) Deferred() bool {
	defer i.server.read()()
	return i.response == respondThinking || i.response == respondDeferredUpdate
}

func (s *Server) callback(r request) reply {
	i := s.interactions[r.PathValue("token")]
	if i == nil || i.id != r.PathValue("interaction") {
		return refuse(http.StatusNotFound, 10062, "Unknown interaction")
	}
	return s.respond(i, r.json, r.uploads)
}

func (s *Server) respond(i *Interaction, data []byte, uploads map[string]File) reply {
	i.responses++
	if i.response != 0 {
		return refuse(http.StatusBadRequest, 40060, "Interaction has already been acknowledged.")
	}
	if s.now().Sub(i.sent) > responseDeadline {
		return refuse(http.StatusNotFound, 10062, "Unknown interaction")
	}
	var response struct {
		Type int             `json:"type"`
		Data json.RawMessage `json:"data"`
	}
	if err := decodeExactly(data, &response, "type data"); err != nil {
		return s.invalid("respond", err)
	}
	if answer := s.carryOut(i, response.Type, response.Data, uploads); answer.status != http.StatusOK {
		return answer
	}
	i.response = response.Type
	return reply{status: http.StatusNoContent}
}

func (s *Server) carryOut(i *Interaction, response int, data json.RawMessage, uploads map[string]File) reply {
	switch {
	case response == respondMessage:
		answer := s.followUp(request{json: data, uploads: uploads}, i)
		if answer.status == http.StatusOK {
			i.original = i.replies[0]
		}
		return answer
	case response == respondThinking:
		return s.think(i, data)
	case response == respondDeferredUpdate && i.source != nil:
		i.original = i.source
	case response == respondUpdate && i.source != nil:
		i.original = i.source
		return s.editOriginal(request{json: data, uploads: uploads}, i)
	case response == respondModal && i.kind != interactionModal:
		m, err := decodeModal(data)
		if err != nil {
			return s.invalid("open a modal", err)
		}
		i.modal = m
	default:
		return s.invalid("respond", fmt.Errorf("response type %d is not allowed for interaction type %d", response, i.kind))
	}
	return reply{status: http.StatusOK}
}

func (s *Server) think(i *Interaction, data json.RawMessage) reply {
	var p payload
	if data != nil {
		if err := decodeExactly(data, &p, "flags"); err != nil || p.Flags&^flagEphemeral != 0 {
			return s.invalid("defer", errors.Join(err, errors.New("a deferred reply takes the ephemeral flag alone")))
		}
	}
	i.original = s.store(i.channel, body{flags: p.Flags}, nil)
	i.original.loading = true
	i.replies = append(i.replies, i.original)
	return reply{status: http.StatusOK}
}

func (s *Server) withToken(handle func(request, *Interaction) reply) func(request) reply {
	return func(r request) reply {
		i := s.interactions[r.PathValue("token")]
		if i == nil || i.response == 0 || r.PathValue("app") != AppID {
			return refuse(http.StatusNotFound, 10015, "Unknown Webhook")
		}
		if s.now().Sub(i.sent) > tokenLifetime {
			return refuse(http.StatusUnauthorized, 50027, "Invalid Webhook Token")
		}
		return handle(r, i)
	}
}

func (s *Server) followUp(r request, i *Interaction) reply {
	if i.original != nil && i.original.loading {
		return s.edit(i.original, r.json, r.uploads)
	}
	p, err := decodePayload(r.json, editKeys)
	shown, invalid := s.apply(body{}, p, r.uploads)
	if err = errors.Join(err, invalid); err != nil {
		return s.invalid("reply", err)
	}
	if p.Mentions == nil {
		p.Mentions = &allowedMentions{Parse: &[]string{"users"}}
	}
	m := s.store(i.channel, shown, p.Mentions)
	i.replies = append(i.replies, m)
	return ok(m.wire())
}

func (s *Server) editOriginal(r request, i *Interaction) reply {
	if i.original == nil || s.messages[i.original.id] == nil {
		return refuse(http.StatusNotFound, 10008, "Unknown Message")
	}
	answer := s.edit(i.original, r.json, r.uploads)
	if answer.status == http.StatusOK && len(i.replies) == 0 {
		i.replies = append(i.replies, i.original)
	}
	return answer
}
