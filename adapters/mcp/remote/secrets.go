package remote

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/countersign-bot/countersign/adapters/mcp/rpc"
)

// minSecretBytes leaves out values, such as "2" or "en", that turn up in any text.
const minSecretBytes = 8

// Address is the server's URL for actions. Of a secret one it has the origin, and a digest that tells it from others there.
func (c Config) Address() string {
	if !c.SecretURL {
		return c.URL.String()
	}
	digest := sha256.Sum256([]byte(c.URL.RequestURI()))
	return fmt.Sprintf("%s://%s/hidden-%x", c.URL.Scheme, c.URL.Host, digest[:8])
}

// keepSecrets remembers the last word of each value, which leaves out a scheme such as Bearer.
func (s *Server) keepSecrets(source string, values []string) {
	for i, value := range values {
		if secret := value[strings.LastIndexByte(value, ' ')+1:]; len(secret) >= minSecretBytes {
			s.secrets.Add(fmt.Sprint(source, " ", i), secret)
		}
	}
}

// withoutSecrets scrubs a reply that reports an error, since those tend to quote a token that they refuse, and are recorded.
// A result stays whole: a header may hold a tenant's name, which the model needs to read.
func (s *Server) withoutSecrets(reply rpc.Object, line []byte) []byte {
	part := "error"
	if reply.Get(part) == nil {
		if part = "result"; member(reply.Get(part), "isError").Kind() != 't' {
			return line
		}
	}
	before := string(reply.Get(part))
	after := s.secrets.Text(before)
	switch {
	case after == before:
		return line
	case rpc.ObjectOf([]byte(after)) == nil: // The secret stood there as a number.
		return rpc.Object{}.With("jsonrpc", rpc.Quote("2.0")).With("id", reply.Get("id")).
			With("error", []byte(`{"code":-32603,"message":"The server's error is left out, since it holds the value of a header."}`)).Encode()
	}
	return reply.With(part, []byte(after)).Encode()
}
