package gate

import (
	"crypto/sha256"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/adapters/gate/spool"
	"github.com/countersign-bot/countersign/adapters/intake"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
)

const (
	maxHeldPushes = 256
	heldPushLife  = 24 * time.Hour
)

// heldPushLimits are apart from spoolLimits, so that a push which nobody retries takes no room from other requests.
var heldPushLimits = spool.Limits{Request: gib, Agent: gib, Node: 2 * gib}

var errPushSettled = malformed("Another try of this push was settled meanwhile. Nothing was sent. Push again if it is still needed.")

// heldPushes keeps the body of each push that waits for people. git packs the same commits differently each time, so
// a retry would never be the request that was approved. The gate decides and sends the first try's body in its place.
type heldPushes struct {
	store *spool.Store

	mu   sync.Mutex
	kept map[pushID]heldPush
}

// pushID is the same for pushes that set the same refs to the same commits, with the same options.
type pushID struct {
	key, url string
	commands [sha256.Size]byte
}

type heldPush struct {
	body   *spool.File
	expiry *time.Timer
}

func newHeldPushes() *heldPushes {
	return &heldPushes{store: spool.NewStore(heldPushLimits), kept: map[pushID]heldPush{}}
}

func pushIDOf(who caller, req request) (_ pushID, hasPack bool) {
	if req.git.commands == nil || req.header.Get("Content-Encoding") != "" {
		return pushID{}, false
	}
	return pushID{who.actor.Key.ID, req.url.String(), *req.git.commands}, true
}

func (h *heldPushes) bodyOf(id pushID) *spool.File {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.kept[id].body
}

// useFirstTry gives the retry of a held push the body that people are asked about.
func (g *Gate) useFirstTry(r *http.Request, who caller, req *request, ticket *intake.Ticket) error {
	id, hasPack := pushIDOf(who, *req)
	if !hasPack {
		return nil
	}
	first := g.pushes.bodyOf(id)
	if first == nil {
		return nil
	}
	// A retry that breaks off has been called off.
	if ticket.EndWork(); req.large != nil {
		if _, err := io.Copy(io.Discard, io.LimitReader(req.large.rest, spoolLimits.Request)); err != nil {
			return err
		}
	}
	content, size := first.Content()
	if size > action.MaxBytes {
		req.large, req.body, req.content = &largeBody{rest: content, length: size}, nil, nil
		return nil
	}
	body, err := io.ReadAll(content)
	if err != nil {
		return g.notKept(err)
	}
	req.large, req.body, req.content = nil, body, body
	return ticket.AwaitWork(r.Context(), len(body))
}

// note keeps a push that may yet be approved, and forgets one that is settled. err is what came of it.
func (h *heldPushes) note(r *http.Request, who caller, req request, err error) {
	id, hasPack := pushIDOf(who, req)
	if !hasPack {
		return
	}
	why, refused := errors.AsType[*refusal](err)
	switch {
	case err == nil, refused && why.Code == codeDenied && why.Verdict != review.VerdictPaused:
		h.forget(id)
	case req.large != nil && req.large.found.Unread(), h.bodyOf(id) != nil:
	case refused && why.Code == codePending, r.Context().Err() != nil:
		h.keep(id, who.actor.Name(), req)
	}
}

// keep does nothing if there is no room. The retry is then decided by its own bytes.
func (h *heldPushes) keep(id pushID, agent string, req request) {
	body := h.store.New(agent)
	_, err := io.Copy(body, req.outgoing().Body)
	h.mu.Lock()
	defer h.mu.Unlock()
	if err != nil || len(h.kept) == maxHeldPushes || h.kept[id].body != nil {
		body.Close()
		return
	}
	h.kept[id] = heldPush{body, time.AfterFunc(heldPushLife, func() { h.forget(id) })}
}

func (h *heldPushes) forget(id pushID) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.kept[id].close()
	delete(h.kept, id)
}

func (h *heldPushes) forgetAll() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, push := range h.kept {
		push.close()
	}
	clear(h.kept)
}

func (p heldPush) close() {
	if p.body != nil {
		p.expiry.Stop()
		p.body.Close()
	}
}
