package slacktest

import (
	"encoding/json"
	"io"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/time/rate"
)

// object is JSON that the fake only writes.
type object = map[string]any

// reply is the body of a Web API response, without its "ok".
type reply object

func refusal(code string, messages ...string) reply {
	return reply{"error": code, "response_metadata": object{"messages": messages}}
}

// malformed refuses a call and records it as a violation.
func (s *Server) malformed(c *call, code string, messages ...string) reply {
	s.violate("%s: %s %s", c.method, code, strings.Join(messages, "; "))
	return refusal(code, messages...)
}

func (s *Server) missingScope(needed string) reply {
	return reply{"error": "missing_scope", "needed": needed, "provided": strings.Join(s.scopes, ",")}
}

// Calls a minute, by Slack's tiers.
const (
	tier2 = 20
	tier3 = 50
	tier4 = 100
	// Posts go at one a second in each channel, after a short burst.
	postBurst = 5
)

type method struct {
	serve     func(*Server, *call) reply
	scope     string
	perMinute int
}

func methodNamed(name string) (method, bool) {
	m, ok := map[string]method{
		"apps.connections.open":        {(*Server).connectionsOpen, "", tier3},
		"auth.test":                    {(*Server).authTest, "", 3 * tier4},
		"chat.delete":                  {(*Server).chatDelete, "chat:write", tier3},
		"chat.postEphemeral":           {(*Server).postEphemeral, "chat:write", tier4},
		"chat.postMessage":             {(*Server).postMessage, "chat:write", 3 * tier4},
		"chat.update":                  {(*Server).chatUpdate, "chat:write", tier3},
		"conversations.history":        {(*Server).history, "", tier3},
		"conversations.info":           {(*Server).conversationsInfo, "", tier3},
		"conversations.open":           {(*Server).conversationsOpen, "im:write", tier3},
		"conversations.replies":        {(*Server).history, "", tier3},
		"files.completeUploadExternal": {(*Server).completeUpload, "files:write", tier4},
		"files.getUploadURLExternal":   {(*Server).getUploadURL, "files:write", tier4},
		"usergroups.list":              {(*Server).usergroupsList, "usergroups:read", tier2},
		"users.info":                   {(*Server).usersInfo, "users:read", tier4},
		"views.open":                   {(*Server).viewsOpen, "", tier4},
		"views.publish":                {(*Server).viewsPublish, "", tier4},
		"views.update":                 {(*Server).viewsUpdate, "", tier4},
	}[name]
	return m, ok
}

// call is a request's arguments, whether they came as a form or as JSON.
type call struct {
	method, token string
	form          url.Values
}

func (c *call) flag(name string) bool {
	value, _ := strconv.ParseBool(c.form.Get(name))
	return value
}

func readCall(r *http.Request) (*call, error) {
	c := &call{method: r.PathValue("method"), form: url.Values{}}
	c.token = strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
		err := r.ParseForm()
		c.form = r.Form
		if c.token == "" && c.method != "apps.connections.open" {
			c.token = r.PostForm.Get("token")
		}
		return c, err
	}
	body, err := io.ReadAll(r.Body)
	if err != nil || len(body) == 0 {
		return c, err
	}
	var fields map[string]json.RawMessage
	err = json.Unmarshal(body, &fields)
	for name, raw := range fields {
		var text string
		if json.Unmarshal(raw, &text) != nil {
			text = string(raw)
		}
		c.form.Set(name, text)
	}
	return c, err
}

func (s *Server) serveAPI(w http.ResponseWriter, r *http.Request) {
	c, err := readCall(r)
	if err != nil {
		writeReply(w, refusal("invalid_form_data"))
		return
	}
	s.withFaults(w, r, c.method, func(w http.ResponseWriter) { s.answer(w, c) })
}

func (s *Server) answer(w http.ResponseWriter, c *call) {
	defer s.change()()
	m, known := methodNamed(c.method)
	if !known {
		writeReply(w, s.malformed(c, "unknown_method"))
		return
	}
	if code := s.authenticate(c); code != "" {
		writeReply(w, refusal(code))
		return
	}
	w.Header().Set("X-OAuth-Scopes", strings.Join(s.scopes, ","))
	if m.scope != "" && !s.granted(m.scope) {
		writeReply(w, s.missingScope(m.scope))
		return
	}
	if wait := s.throttle(c, m); wait > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(wait))
		w.WriteHeader(http.StatusTooManyRequests)
		writeReply(w, refusal("ratelimited"))
		return
	}
	writeReply(w, m.serve(s, c))
}

func (s *Server) authenticate(c *call) string {
	wanted := BotToken
	if c.method == "apps.connections.open" {
		wanted = AppToken
	}
	switch {
	case c.token == "":
		return "not_authed"
	case c.token != BotToken && c.token != AppToken:
		return "invalid_auth"
	case s.revoked:
		return "token_revoked"
	case c.token != wanted:
		return "not_allowed_token_type"
	}
	return ""
}

// throttle is the number of seconds that the caller must wait, or 0.
func (s *Server) throttle(c *call, m method) int {
	if s.unlimited {
		return 0
	}
	if c.method == "chat.postMessage" {
		if wait := s.take(c.method+c.form.Get("channel"), 1, postBurst); wait > 0 {
			return wait
		}
	}
	return s.take(c.method, rate.Limit(m.perMinute)/60, m.perMinute)
}

func (s *Server) take(bucket string, perSecond rate.Limit, burst int) int {
	if s.limiters[bucket] == nil {
		s.limiters[bucket] = rate.NewLimiter(perSecond, burst)
	}
	if s.limiters[bucket].AllowN(s.now(), 1) {
		return 0
	}
	return int(math.Ceil(1 / float64(perSecond)))
}

func writeReply(w http.ResponseWriter, body reply) {
	_, refused := body["error"]
	body["ok"] = !refused
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	_ = json.NewEncoder(w).Encode(body) // A caller that was killed can't be told.
}
