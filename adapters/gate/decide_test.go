package gate

import (
	"context"
	"net"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestAnAgentThatHangsUpBeforeAnythingIsSentKeepsItsApproval(t *testing.T) {
	r := newRig(t)
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	var stalled atomic.Bool
	dial := r.gate.upstream.fresh.DialContext
	r.gate.upstream.fresh.DialContext = func(dialing context.Context, network, address string) (net.Conn, error) {
		if stalled.CompareAndSwap(false, true) {
			hangUp()
			<-t.Context().Done()
			return nil, t.Context().Err()
		}
		return dial(dialing, network, address)
	}
	held := r.held(r.send("POST", "/orders", "1"))
	r.approve(held)

	changes := r.changes()
	r.expect(r.read(r.client.Do(r.request("POST", "/orders", "1").WithContext(ctx))), 0, "canceled")
	for !testkit.Must(r.Get(t.Context(), r.ada.Actor, held.ID))(t).Spendable() {
		<-changes
	}
	r.arrived(0)
	r.expect(r.send("POST", "/orders", "1"), http.StatusOK)
	r.held(r.send("POST", "/orders", "1"))
	r.arrived(1)
	r.expectOutcomes("error: The agent's connection ended before anything was sent.", "ok")
}
