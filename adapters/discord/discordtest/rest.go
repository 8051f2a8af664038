package discordtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// reply is the answer to a REST request.
type reply struct {
	status int
	body   []byte
}

type problem struct {
	Code    int            `json:"code"`
	Message string         `json:"message"`
	Errors  *problemFields `json:"errors,omitempty"`
}

type problemFields struct {
	Errors []problemDetail `json:"_errors"`
}

type problemDetail struct {
	Message string `json:"message"`
}

func encode[T any](value T) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // Only this package's plain structs get here.
	}
	return data
}

func ok[T any](value T) reply { return reply{http.StatusOK, encode(value)} }

func refuse(status, code int, message string) reply {
	return reply{status, encode(problem{Code: code, Message: message})}
}

// invalid refuses a request that no correct client sends, and records it.
func (s *Server) invalid(what string, err error) reply {
	s.violations = append(s.violations, fmt.Sprintf("%s: %v", what, err))
	return reply{http.StatusBadRequest, encode(problem{50035, "Invalid Form Body", &problemFields{[]problemDetail{{err.Error()}}}})}
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	for route, handle := range map[string]func(request) reply{
		"GET /gateway":                                        s.getGateway,
		"GET /applications/@me":                               s.getApplication,
		"GET /users/@me":                                      s.getBot,
		"POST /users/@me/channels":                            s.openDirect,
		"GET /guilds/{guild}":                                 s.getGuild,
		"GET /guilds/{guild}/members/{user}":                  s.getMember,
		"PUT /applications/{app}/commands":                    s.putCommands,
		"PUT /applications/{app}/guilds/{guild}/commands":     s.putCommands,
		"POST /applications/{app}/guilds/{guild}/commands":    s.upsertCommand,
		"GET /applications/{app}/guilds/{guild}/commands":     s.getCommands,
		"GET /channels/{channel}":                             s.inChannel(s.getChannel),
		"GET /channels/{channel}/messages":                    s.inChannel(s.listMessages),
		"POST /channels/{channel}/messages":                   s.inChannel(s.createMessage),
		"PATCH /channels/{channel}/messages/{message}":        s.inChannel(s.editMessage),
		"DELETE /channels/{channel}/messages/{message}":       s.inChannel(s.deleteMessage),
		"PATCH /channels/{channel}":                           s.inChannel(s.reopenThread),
		"POST /channels/{channel}/messages/{message}/threads": s.inChannel(s.startThread),
		"POST /interactions/{interaction}/{token}/callback":   s.callback,
		"POST /webhooks/{app}/{token}":                        s.withToken(s.followUp),
		"PATCH /webhooks/{app}/{token}/messages/@original":    s.withToken(s.editOriginal),
	} {
		method, path, _ := strings.Cut(route, " ")
		for _, version := range []string{"v9", "v10"} {
			mux.HandleFunc(method+" /api/"+version+path, func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, route, handle) })
		}
	}
	mux.HandleFunc("GET /socket/", s.serveGateway)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		unlock := s.write()
		s.violations = append(s.violations, "no such route: "+r.Method+" "+r.URL.Path)
		unlock()
		refuse(http.StatusNotFound, 0, "404: Not Found").send(w)
	})
	return mux
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request, route string, handle func(request) reply) {
	data, uploads, err := readBody(r.Header, http.MaxBytesReader(w, r.Body, maxRequestBytes))
	var tooLarge *http.MaxBytesError
	if err != nil && !errors.Is(err, errBadBody) && !errors.As(err, &tooLarge) {
		return // The client went away mid-request.
	}
	fault := s.takeFault(route)
	if !s.strike(fault, w, r) {
		return
	}
	unlock := s.write()
	answer, admitted := s.admit(w.Header(), r, route)
	if admitted && err != nil {
		answer = s.invalid(route, err)
	} else if admitted && s.tooLarge(uploads) {
		answer = refuse(http.StatusRequestEntityTooLarge, 40005, "Request entity too large")
	} else if admitted {
		answer = handle(request{r, data, uploads})
	}
	if answer.status == http.StatusForbidden {
		s.forbidden++
	}
	unlock()
	if fault != nil && fault.Kind == StoreThenFail {
		answer = refuse(http.StatusInternalServerError, 0, "500: Internal Server Error")
	}
	answer.send(w)
}

// admit checks the bot token and the rate limits, from which routes that carry an interaction token are exempt.
func (s *Server) admit(header http.Header, r *http.Request, route string) (refusal reply, admitted bool) {
	if !strings.HasPrefix(r.UserAgent(), "DiscordBot (") {
		return s.invalid(route, fmt.Errorf("User-Agent %q", r.UserAgent())), false
	}
	if r.PathValue("token") != "" || route == "GET /gateway" && r.Header.Get("Authorization") == "" {
		return reply{}, true
	}
	if r.Header.Get("Authorization") != "Bot "+Token {
		return refuse(http.StatusUnauthorized, 0, "401: Unauthorized"), false
	}
	if app := r.PathValue("app"); app != "" && app != AppID {
		return refuse(http.StatusNotFound, 10002, "Unknown Application"), false
	}
	if guild := r.PathValue("guild"); guild != "" && guild != GuildID {
		return refuse(http.StatusNotFound, 10004, "Unknown Guild"), false
	}
	return s.limits.admit(header, route, r.PathValue("channel"), s.now())
}

func (r reply) send(w http.ResponseWriter) {
	if r.body != nil {
		w.Header().Set("Content-Type", "application/json")
	}
	w.WriteHeader(r.status)
	_, _ = w.Write(r.body) // A client that has gone needs no answer.
}
