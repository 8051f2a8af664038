// Package modeltest is a strict loopback fake of Anthropic's Messages API and OpenAI's Chat Completions API.
// It shares no type with the adapter, so it checks what is really sent.
package modeltest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// The providers, and the only model and key that the fake accepts.
const (
	Anthropic = "anthropic"
	OpenAI    = "openai"
	Name      = "fake-reviewer-1"
	Key       = "fake-model-" + "key"
)

// Request is a call that the fake accepted.
type Request struct {
	// Summary is set for "Why the agent asks", and unset for an assessment.
	Summary bool
	// Instructions is the system prompt, and Data the user message.
	Instructions, Data string
	// Properties are those of the reply's schema, in the order in which a model would write them.
	Properties []string
	Header     http.Header
}

// Reply is what the fake does with a call.
type Reply struct {
	// Text is the model's output.
	Text string
	// Refused and Cut end it as the provider ends a refusal, or a reply at the token limit.
	Refused, Cut bool
	// Stop, if set, is the provider's own word for why the output ended.
	Stop string
	// Status, if set, is an HTTP error in place of the output.
	Status int
	// Hang sends nothing until the caller gives up.
	Hang bool
	// Usage is how the prompt's tokens are reported.
	Usage Usage
}

// Usage shapes the token count of a reply. Its zero value counts the whole prompt, at 4 bytes a token.
type Usage struct {
	// BytesPerToken stands for another tokenizer.
	BytesPerToken int
	// Window is the context size of an Ollama server, which cuts a longer prompt and answers as usual.
	// It keeps 4 tokens and half of the rest of the window or, with FillsWindow, all of it as its older versions do.
	Window      int
	FillsWindow bool
	// Cached reports nine tenths of the prompt as read from a cache.
	Cached bool
	// CachedApart leaves those out of prompt_tokens, as some OpenAI-compatible servers do.
	CachedApart bool
	// Missing leaves the count out.
	Missing bool
}

func (u Usage) count(r Request) (all, cached int) {
	const kept = 4
	all = (len(r.Instructions) + len(r.Data)) / cmp.Or(u.BytesPerToken, 4)
	switch {
	case u.Window == 0 || all < u.Window:
	case u.FillsWindow:
		all = u.Window
	default:
		all = u.Window - (u.Window-kept)/2
	}
	if u.Cached {
		cached = all * 9 / 10
	}
	return all, cached
}

// Approve is the verdict that lets an action run.
func Approve(explanation string) Reply { return verdict("approve", explanation) }

// HandOver is the verdict that sends an action to people.
func HandOver(explanation string) Reply { return verdict("hand_over", explanation) }

// Summary is a reply to "Why the agent asks".
func Summary(text string) Reply { return Reply{Text: `{"summary":` + quote(text) + `}`} }

func verdict(verdict, explanation string) Reply {
	return Reply{Text: `{"explanation":` + quote(explanation) + `,"verdict":"` + verdict + `"}`}
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted)
}

// Server is one provider. Until it is told otherwise, it hands every action over.
type Server struct {
	// Provider and URL are the values of MODEL_PROVIDER and MODEL_URL.
	Provider, URL string

	closing  chan struct{}
	mu       sync.Mutex
	script   func(Request) Reply
	requests []Request
}

// New starts a fake of Anthropic or OpenAI that ends with the test.
func New(t testing.TB, provider string) *Server {
	t.Helper()
	s := &Server{Provider: provider, closing: make(chan struct{})}
	s.Always(HandOver("The fake model hands everything over."))
	mux, base := http.NewServeMux(), ""
	switch provider {
	case Anthropic:
		mux.HandleFunc("POST /v1/messages", s.handler(anthropicAPI{}))
	case OpenAI:
		mux.HandleFunc("POST /v1/chat/completions", s.handler(openAIAPI{}))
		base = "/v1"
	default:
		t.Fatalf("modeltest: unknown provider %q", provider)
	}
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		close(s.closing)
		server.Close()
	})
	s.URL = server.URL + base
	return s
}

// Env returns the settings that point Countersign at the fake, as NAME=value.
func (s *Server) Env() []string {
	return []string{
		"COUNTERSIGN_MODEL_PROVIDER=" + s.Provider, "COUNTERSIGN_MODEL_NAME=" + Name,
		"COUNTERSIGN_MODEL_URL=" + s.URL, "COUNTERSIGN_MODEL_KEY=" + Key,
	}
}

// Always gives this reply to every assessment, and a fixed sentence to every call for a summary.
func (s *Server) Always(reply Reply) {
	s.Script(func(r Request) Reply {
		if r.Summary {
			return Summary("The agent says that the task needs this.")
		}
		return reply
	})
}

// Script decides every later reply. It may be called from several goroutines at once.
func (s *Server) Script(script func(Request) Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = script
}

// Requests returns the accepted calls so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// api is one provider's wire format.
type api interface {
	read(*http.Request) (Request, *refusal)
	reply(Request, Reply) string
	failure(refusal) string
}

type refusal struct {
	status  int
	message string
}

func (s *Server) handler(provider api) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		send := func(status int, body string) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			_, _ = w.Write([]byte(body)) // the caller may have given up
		}
		request, refused := provider.read(r)
		if refused != nil {
			send(refused.status, provider.failure(*refused))
			return
		}
		request.Header = r.Header.Clone()
		s.mu.Lock()
		s.requests = append(s.requests, request)
		script := s.script
		s.mu.Unlock()

		switch reply := script(request); {
		case reply.Hang:
			select {
			case <-r.Context().Done():
			case <-s.closing:
			}
		case reply.Status != 0:
			send(reply.Status, provider.failure(refusal{reply.Status, reply.Text}))
		default:
			send(http.StatusOK, provider.reply(request, reply))
		}
	}
}
