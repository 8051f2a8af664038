package remote

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/mcp/rpc"
	"github.com/countersign-bot/countersign/adapters/scrub"
)

// minSecretBytes leaves out values, such as "2" or "en", that turn up in any text.
const minSecretBytes = 8

// secrets knows what we send that a server must not repeat.
type secrets struct {
	// credentials are cut from every message. Other values may be a tenant's name, which the model needs to read in a result.
	credentials scrub.Secrets
	// all are cut from errors, which tend to quote what they refuse, and are recorded.
	all scrub.Secrets
}

func (s *secrets) addURL(config Config) {
	for name, values := range config.URL.Query() {
		for i, value := range values {
			s.add(fmt.Sprint("?", name, " ", i), value, config.SecretURL && len(value) >= minTokenBytes || Header{Name: name, Value: value}.isCredential())
		}
	}
	if config.SecretURL {
		for i, segment := range strings.Split(config.URL.Path, "/") {
			s.add(fmt.Sprint("/", i), segment, len(segment) >= minTokenBytes)
		}
	}
}

// add remembers a value's last word, which leaves out a scheme such as Bearer.
func (s *secrets) add(source, value string, credential bool) {
	secret := value[strings.LastIndexByte(value, ' ')+1:]
	if len(secret) < minSecretBytes {
		return
	}
	if s.all.Add(source, secret); credential {
		s.credentials.Add(source, secret)
	}
}

// headers gives the user's headers for one request, and remembers their values.
func (s *secrets) headers(own []Header) (_ http.Header, err error) {
	header := http.Header{}
	for i, h := range own {
		value := h.Value
		if h.renews() {
			if value, err = h.Reread(); err != nil {
				return nil, err
			}
		}
		s.add(fmt.Sprint(i), value, h.isCredential())
		header.Add(h.Name, value)
	}
	return header, nil
}

// without overwrites the secrets in a message of the server's. A line that has none stays as it is.
func (s *secrets) without(message rpc.Object, line []byte) []byte {
	known := &s.credentials
	if message.Get("error") != nil || member(message.Get("result"), "isError").Kind() == 't' {
		known = &s.all
	}
	for _, part := range []string{"params", "result", "error"} {
		before := string(message.Get(part))
		switch after := known.Text(before); {
		case after == before:
		case rpc.Loose([]byte(after), new(jsontext.Value)) == nil:
			message = message.With(part, []byte(after))
			line = message.Encode()
		case part == "params": // The secret stood there as a number.
			return message.Without(part).Encode()
		default:
			return message.Without("result").With("error", []byte(`{"code":-32603,"message":"The server's reply is left out, since it repeats a secret. The request may have been carried out."}`)).Encode()
		}
	}
	return line
}
