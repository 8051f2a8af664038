package gate

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/gate/spool"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// pushOf has no side band, so that it is refused like any other request.
func pushOf(commit, option, pack string) string {
	packet := func(line string) string { return fmt.Sprintf("%04x%s", len(line)+4, line) }
	return packet(strings.Repeat("0", 40)+" "+strings.Repeat(commit, 40)+" refs/heads/0000PACK\x00 push-options") + gitFlush + packet(option) + gitFlush + "PACK\x00" + pack
}

func (r *rig) push(body string) reply {
	return r.send("POST", "/shop.git/git-receive-pack", body, "Content-Type: application/x-git-receive-pack-request")
}

func TestTheRetryOfAPushSendsThePackThatWasApproved(t *testing.T) {
	t.Parallel()
	for _, packs := range [][2]string{{"first", "second"}, {padding, padding + "!"}, {"first", padding}, {padding, "second"}} {
		r := newRig(t)
		first, retry := pushOf("a", "ci.skip", packs[0]), pushOf("a", "ci.skip", packs[1])
		held := r.held(r.push(first))
		testkit.Equal(t, "the retry's review", r.held(r.push(retry)).ID, held.ID)
		r.approve(held)
		r.held(r.push(pushOf("b", "ci.skip", "first")))
		r.held(r.push(pushOf("a", "deploy", "first")))
		r.arrived(0)
		if r.expect(r.push(retry), http.StatusOK); r.arrived(1).body != first {
			t.Error("other bytes arrived than were approved")
		}
		// The first try is forgotten once it is sent.
		r.approve(r.held(r.push(retry)))
		if r.expect(r.push(first), http.StatusOK); r.arrived(2).body != retry {
			t.Error("the first pack was sent twice")
		}
	}
}

func TestAPushIsKeptOnlyForItsKeyAndUntilItIsDenied(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	kept := func() int {
		r.gate.pushes.mu.Lock()
		defer r.gate.pushes.mu.Unlock()
		return len(r.gate.pushes.kept)
	}
	held, hermes := r.held(r.push(pushOf("a", "o", "first"))), r.client
	r.client = r.clientAs("s2", r.Agent("athena", "ada").Bearer)
	if other := r.held(r.push(pushOf("a", "o", "second"))); other.Held.Action.Body == held.Held.Action.Body {
		t.Error("one agent's pack took the place of another's")
	}
	testkit.Equal(t, "pushes kept", kept(), 2)
	testkit.Must(r.Answer(t.Context(), r.ada.Actor, held.ID, review.Ballot{Choice: "deny"}))(t)
	r.client = hermes
	r.expect(r.push(pushOf("a", "o", "third")), http.StatusForbidden, "DENIED", held.ID)
	testkit.Equal(t, "pushes kept", kept(), 1)
}

func TestAPushThatFindsNoRoomIsDecidedByItsOwnBytes(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.gate.pushes.store = spool.NewStore(spool.Limits{})
	r.approve(r.held(r.push(pushOf("a", "o", "first"))))
	r.held(r.push(pushOf("a", "o", "second")))
	r.expect(r.push(pushOf("a", "o", "first")), http.StatusOK)
}

func FuzzPushCommands(f *testing.F) {
	f.Add([]byte(pushOf("a", "ci.skip", "")), []byte("other objects"))
	f.Fuzz(func(t *testing.T, push, more []byte) {
		if first, longer := hashCommands(push), hashCommands(append(push, more...)); first != nil && (longer == nil || *first != *longer) {
			t.Fatalf("the pack of %q counts as a command", push)
		}
	})
}
