package webhook_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestAStrangerCanOnlyStartASmallPairing(t *testing.T) {
	s, stranger := newSite(t), testkit.Caller{}
	secret := s.send(stranger, "POST /api/pairings", `{"machine": "box", "host": "Codex"}`).is(http.StatusCreated, "interval", "2").text("secret")
	held := `{"secret": "` + secret + `"}`
	equal(t, "the reply while it waits", strings.TrimSpace(s.send(stranger, "POST /api/pairings/collect", held).is(http.StatusOK).Body.String()), "{}")
	s.send(testkit.Caller{Bearer: secret}, "GET me", "").refused(http.StatusUnauthorized, "UNAUTHORIZED")
	s.send(stranger, "POST /api/pairings/cancel", held).is(http.StatusNoContent)
	s.send(stranger, "POST /api/pairings/collect", held).refused(http.StatusNotFound, "NOT_FOUND")
	s.send(stranger, "POST /api/pairings", `{"machine": "`+strings.Repeat("x", 5000)+`"}`).refused(http.StatusRequestEntityTooLarge, "TOO_LARGE", "4 KiB")
}
