package e2e_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"testing"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestAGrantOnOneNodeResumesEachCarrierOnAnother(t *testing.T) {
	harness.Each(t, func(t *testing.T, site *harness.Site) {
		ctx, calledBack := t.Context(), make(chan string, 10)
		upstream := httptest.NewServer(gateEcho)
		defer upstream.Close()
		receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { calledBack <- string(testkit.Got(io.ReadAll(r.Body))) }))
		defer receiver.Close()
		site = site.With("COUNTERSIGN_GATE_LISTEN=127.0.0.1:0", "COUNTERSIGN_GATE_ALLOW_PRIVATE=127.0.0.1/32", "COUNTERSIGN_CALLBACK_HOSTS="+receiver.Listener.Addr().String())
		token, plain, carrier := site.Person("ada", "--admin"), site.Key("hermes", "--owner", "ada"), site.Key("hermes", "--harness")
		node, other := site.Serve(), site.Serve()
		ada, agent := other.Client(token), other.Client(plain)
		testkit.Must(ada.ApplyPolicy(ctx, "default: ask\n"))(t)

		// release has the waiting action's session send another of its kind, and grants that one's wide scope.
		release := func(another client.Action) {
			t.Helper()
			waiting := nextOpenReview(t, ada)
			session := client.SessionInfo{ID: waiting.Session.ID, Device: waiting.Session.Device, Workspace: waiting.Session.Workspace}
			id := testkit.Must(agent.Act(ctx, client.ActionRequest{Action: another, Session: session}, 0))(t).ReviewID
			if r := testkit.Must(ada.Answer(ctx, id, client.Answer{Choice: "approve", Grant: "thread", Scope: client.ScopeWide}))(t); r.Hold.ReleasedOthers != 1 {
				t.Fatalf("%q did not release %s", r.Hold.WideScope, waiting.Question)
			}
		}

		cmd := node.As(plain).Command("run", "--session", "s1", "--", "./tracker", "show")
		testkit.Got(0, os.Chmod(site.File("tracker", "#!/bin/sh\necho shown\n"), 0o700))
		running := cliStart(t, cmd)
		release(client.Action{Kind: client.ActionShell, Command: "./tracker list", Cwd: site.Home})
		cliEnded(t, running.result(), 0, "shown\n", "Covered by a grant from ada")

		shop := startWrappedShop(t, node.As(carrier))
		release(client.Action{Kind: client.ActionTool, Server: "shop", Tool: "reorder", Input: json.RawMessage(`{}`)})
		shop.replies(`"content":[]`)

		s, hooked := claudeSession{t: t, site: node.As(carrier), id: "main", workspace: t.TempDir()}, make(chan harness.Result, 1)
		go func() { hooked <- s.call("Bash", `{"command":"tracker show"}`) }()
		release(client.Action{Kind: client.ActionShell, Command: "tracker list"})
		s.want(<-hooked, "allow", "Covered by a grant from ada")

		if _, err := exec.LookPath("curl"); err != nil {
			storagetest.Missing(t, "curl")
		}
		gated := cliStart(t, node.As(plain).Command("gate", "run", "--", "curl", "-sSd", "1", upstream.URL+"/notes"))
		release(client.Action{Kind: client.ActionHTTP, Method: http.MethodPut, URL: upstream.URL + "/tags"})
		cliEnded(t, gated.result(), 0, "got [1]")

		unattended := client.ActionRequest{Action: client.Action{Kind: client.ActionShell, Command: "tracker show"}, Session: client.SessionInfo{ID: "s2"}, CallbackURL: receiver.URL}
		testkit.Must(agent.Act(ctx, unattended, 0))(t)
		release(client.Action{Kind: client.ActionShell, Command: "tracker list"})
		cliHas(t, <-calledBack, `"type":"review.answered"`, `"outcome":"approved"`, `"released_by"`)
		site.Run("audit", "verify")
	})
}
