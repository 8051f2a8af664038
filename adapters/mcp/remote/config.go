package remote

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/mask"
)

const (
	// headerHidden stands in an action for the headers whose values are not shown. It is never sent.
	headerHidden = "Countersign-Hidden"
	// minTokenBytes is the length from which a value could be a token that the masker does not know.
	minTokenBytes = 16
)

// Config says where a server is, and what is sent along with each message.
type Config struct {
	URL *url.URL
	// SecretURL says that the URL's path may hold a token, as some services have it.
	SecretURL bool
	Headers   []Header
	// DigestKey keeps a reader of cards from checking a guess against a hidden value's digest.
	DigestKey string
	// Transport is http.DefaultTransport if nil.
	Transport http.RoundTripper
}

// Header is one of the user's own.
type Header struct {
	Name, Value string
	// Source is the variable or file that the value came from, if any.
	Source string
	// Reread, if set, gives the present value. Its error must hold no secret.
	Reread func() (string, error)
}

func (h Header) isCredential() bool {
	return mask.Action(action.Action{Headers: map[string]string{h.Name: h.Value}}).Headers[h.Name] != h.Value
}

// renews is true only of a credential. Any other value, such as a tenant's name, must stay as people saw it.
func (h Header) renews() bool { return h.Reread != nil && h.isCredential() }

// ShownURL is the server's URL for actions. Of a secret one it has the origin, and a digest that tells it from others there.
func (c Config) ShownURL() string {
	if !c.SecretURL {
		return c.URL.String()
	}
	return fmt.Sprintf("%s://%s/hidden-%s", c.URL.Scheme, c.URL.Host, c.digest(c.URL.RequestURI()))
}

// ShownHeaders are the headers for actions, so that an approval holds for them alone. They have no secret.
// A credential that renews is known by its file, and any other hidden value by its digest.
func (c Config) ShownHeaders() map[string]string {
	shown := map[string]string{}
	var hidden []string
	for _, h := range c.Headers {
		switch name := strings.ToLower(h.Name); {
		case h.renews():
			hidden = append(hidden, name+" from "+h.Source)
		case h.Source != "":
			hidden = append(hidden, name+" from "+h.Source+" with digest "+c.digest(h.Value))
		case len(h.Value) >= minTokenBytes || h.isCredential():
			hidden = append(hidden, name+" with digest "+c.digest(h.Value))
		default:
			shown[name] = strings.TrimPrefix(shown[name]+", "+h.Value, ", ")
		}
	}
	if slices.Sort(hidden); hidden != nil {
		shown[strings.ToLower(headerHidden)] = strings.Join(hidden, " and ")
	}
	return shown
}

func (c Config) digest(value string) string {
	sum := hmac.New(sha256.New, []byte(c.DigestKey))
	sum.Write([]byte(value))
	return fmt.Sprintf("%x", sum.Sum(nil)[:6])
}
