package web

import (
	"crypto/rand"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review/identity"
)

// onceField tells one drawing of a form from the next. The template "once" writes it.
const onceField = "once"

// formMemory outlasts the session in which a form was drawn.
const formMemory = identity.SessionTTL

func (s *site) newFormID() string {
	return strconv.FormatInt(s.engine.Now().Unix(), 10) + "." + rand.Text()
}

// once guards a form that is answered with a secret. Such a reply can't redirect, so a reload sends the form again.
// That makes nothing, and leads to the page at path.
func once(path string, h handler) handler {
	return func(v *visit) error {
		id := v.posted(onceField)
		if id == "" {
			return h(v)
		}
		seconds, _, _ := strings.Cut(id, ".")
		drawn, err := strconv.ParseInt(seconds, 10, 64)
		until := time.Unix(min(drawn, v.engine.Now().Unix()), 0).Add(formMemory)
		if err != nil || !v.engine.Now().Before(until) {
			return v.done(path, "That page was too old, so nothing new was made.")
		}
		first, err := v.engine.ClaimForm(v.ctx, v.actor, id, until)
		switch {
		case err != nil:
			return err
		case !first:
			return v.done(path, "That form was sent before, so nothing new was made. A key, token or link is shown only once.")
		}
		return h(v)
	}
}
