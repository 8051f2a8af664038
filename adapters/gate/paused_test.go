package gate

import (
	"net/http"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestAPauseStopsOpenTunnelsAndHeldRequests(t *testing.T) {
	r := newRig(t, func(c *Config) { c.Wait = time.Minute })
	tunnel := r.tunnel()
	read := func() reply { return tunnel.say("GET /public/a HTTP/1.1", "Host: "+r.host()) }
	r.expect(read(), http.StatusOK)
	held := make(chan reply)
	go func() { held <- r.send(http.MethodDelete, "/orders/1", "") }()
	waiting := r.awaitOpen()

	testkit.Must(r.Pause(t.Context(), r.ada.Actor, "hermes", "It loops"))(t)
	r.expect(<-held, http.StatusForbidden, `"verdict":"PAUSED"`, "It loops", waiting.ID)
	r.expect(read(), http.StatusForbidden, `"verdict":"PAUSED"`)
	r.arrived(1)

	r.approve(waiting)
	testkit.Must(r.Resume(t.Context(), r.ada.Actor, "hermes", ""))(t)
	r.expect(r.send(http.MethodDelete, "/orders/1", ""), http.StatusOK)
}
