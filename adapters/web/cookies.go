package web

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"time"
)

const (
	sessionCookie = "session"
	returnCookie  = "return"
	attemptCookie = "oidc"
	flashCookie   = "flash"
)

// cookieJar names and protects cookies to suit the public address.
type cookieJar struct {
	prefix string
	secure bool
}

func newCookieJar(public *url.URL) cookieJar {
	jar := cookieJar{prefix: "countersign_", secure: public.Scheme == "https"}
	// Browsers share cookies between ports, so a demo would otherwise sign one out of the real server.
	if port := public.Port(); port != "" {
		jar.prefix += port + "_"
	}
	if jar.secure {
		jar.prefix = "__Host-" + jar.prefix
	}
	return jar
}

func (j cookieJar) set(w http.ResponseWriter, name, value string, lifetime time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: j.prefix + name, Value: base64.RawURLEncoding.EncodeToString([]byte(value)), Path: "/",
		MaxAge: int(lifetime.Seconds()), Secure: j.secure, HttpOnly: true, SameSite: http.SameSiteLaxMode,
	})
}

func (j cookieJar) get(r *http.Request, name string) string {
	cookie, err := r.Cookie(j.prefix + name)
	if err != nil {
		return ""
	}
	value, err := base64.RawURLEncoding.DecodeString(cookie.Value)
	if err != nil {
		return ""
	}
	return string(value)
}

// take reads a cookie and removes it.
func (j cookieJar) take(w http.ResponseWriter, r *http.Request, name string) string {
	value := j.get(r, name)
	if value != "" {
		j.set(w, name, "", -time.Second)
	}
	return value
}
