package hook_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/countersign-bot/countersign/adapters/hook"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const (
	deploy     = `{"command":"./deploy prod"}`
	opsDecide  = "rules: [{name: ops, match: {}, effect: ask, approvers: {team: ops}}]"
	userSaysNo = "The user doesn't want to proceed with this tool use. The tool use was rejected."
)

// desk is a rig whose agent belongs to ada, who sits at an interactive Claude Code.
type desk struct {
	*rig
	flags []string
	// keys is the folder of the key's file, and config Claude Code's own.
	keys, config string
	mode         string
	calls        int
}

func withDesk(t *testing.T, test func(*desk)) {
	t.Helper()
	withRig(t, hook.ClaudeCode, func(r *rig) { test(newDesk(r)) })
}

func newDesk(r *rig) *desk {
	d := &desk{rig: r, keys: r.t.TempDir(), config: r.t.TempDir(), mode: "default"}
	d.flags = []string{"--terminal", "--key-file", filepath.Join(d.keys, "host.key")}
	d.useKey(identity.KeySpec{Agent: "adas", Ownership: identity.Ownership{Owner: "ada"}, Harness: true})
	for name, value := range map[string]string{"CLAUDE_CODE_SESSION_ATTENDED": "1", "CLAUDE_CODE_ENTRYPOINT": "cli", "CLAUDE_PID": "7", "CLAUDE_CONFIG_DIR": d.config} {
		d.env[name] = value
	}
	return d
}

func (d *desk) put(path, text string) {
	d.t.Helper()
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		d.t.Fatal(err)
	}
}

func (d *desk) useKey(spec identity.KeySpec) {
	d.put(filepath.Join(d.keys, "host.key"), d.kit.Key(spec).Bearer)
}

func (d *desk) withSandbox() {
	d.kit.UsePolicy(sandboxRules)
	d.flags = append(d.flags, "--passes", filepath.Join(d.keys, "passes"))
}

func (d *desk) says(status string) {
	d.put(filepath.Join(d.config, "sessions/7.json"), `{"sessionId":"s1","status":"`+status+`","waitingFor":"permission prompt"}`)
}

func (d *desk) transcript() string { return filepath.Join(d.config, "transcript.jsonl") }

func (d *desk) fields(name string, fields ...string) string {
	return d.event(named(name), strings.Join(append(fields, `"permission_mode":`+js(d.mode), `"transcript_path":`+js(d.transcript())), ","))
}

// hostCall is one tool call on its way through the host.
type hostCall struct {
	d               *desk
	id, tool, input string
	// beside gives the reply of the hook that waits beside the prompt, which stop ends as the host would.
	beside chan result
	stop   context.CancelFunc
}

func (d *desk) call(tool, input string) *hostCall {
	d.calls++
	return &hostCall{d: d, id: fmt.Sprint("call_", d.calls), tool: tool, input: input}
}

func (c *hostCall) named() string {
	return fmt.Sprintf(`"tool_name":%q,"tool_input":%s,"tool_use_id":%q`, c.tool, c.input, c.id)
}

func (c *hostCall) before(more ...string) string {
	return c.d.fields("PreToolUse", append(more, c.named())...)
}

// submit sends the call to the hook, and takes on the input that comes back.
func (c *hostCall) submit() heard {
	c.d.t.Helper()
	h, _, _ := c.d.hear(c.d.run(c.before(), c.d.flags...))
	c.input = cmp.Or(h.input(), c.input)
	return h
}

// showPrompt starts the hook that the host runs beside its prompt.
func (c *hostCall) showPrompt() *hostCall {
	c.d.says("waiting")
	var ctx context.Context
	ctx, c.stop = context.WithCancel(c.d.t.Context())
	c.beside = make(chan result, 1)
	event := c.d.fields("PermissionRequest", fmt.Sprintf(`"tool_name":%q,"tool_input":%s`, c.tool, c.input))
	go func() { c.beside <- c.d.runWith(ctx, strings.NewReader(event), c.d.flags...) }()
	synctest.Wait()
	return c
}

// prompts takes a call as far as the host's prompt, with the hook waiting beside it.
func (d *desk) prompts(tool, input string) *hostCall {
	d.t.Helper()
	c := d.call(tool, input)
	if h := c.submit(); h.Specific.Decision != "ask" {
		d.t.Fatalf("want an ask, got %+v", h)
	}
	if c.showPrompt(); len(c.beside) > 0 {
		d.t.Fatalf("the hook did not wait beside the prompt: %+v", <-c.beside)
	}
	return c
}

// promptReply is the hook's answer to the prompt. Its behavior is empty if the hook had no say.
type promptReply struct {
	Behavior, Message string
	UpdatedInput      json.RawMessage
}

func (c *hostCall) reply() promptReply {
	c.d.t.Helper()
	var reply struct {
		HookSpecificOutput struct{ Decision promptReply }
	}
	if got := <-c.beside; got.code != 0 || got.stdout != "" && json.Unmarshal([]byte(got.stdout), &reply) != nil {
		c.d.t.Fatalf("the host can't read %+v", got)
	}
	return reply.HookSpecificOutput.Decision
}

func (c *hostCall) wantReply(behavior string, says ...string) promptReply {
	c.d.t.Helper()
	reply := c.reply()
	equal(c.d.t, "the answer to the prompt", reply.Behavior, behavior)
	wantIn(c.d.t, reply.Message, says...)
	return reply
}

// ran sends the events that follow a call that ran, and returns the hook's reply to the first.
func (c *hostCall) ran(response string) result {
	got := c.d.run(c.d.fields("PostToolUse", c.named(), `"tool_response":`+response), c.d.flags...)
	c.endBatch("Done.")
	return got
}

func (c *hostCall) endBatch(response string) {
	c.d.run(c.d.fields("PostToolBatch", `"tool_calls":[{`+c.named()+`,"tool_response":`+js(response)+`}]`), c.d.flags...)
}

// logRefusal writes to the transcript what the host does when its user presses Esc.
func (c *hostCall) logRefusal(more string) {
	c.d.put(c.d.transcript(), `{"type":"user","toolDenialKind":"user-rejected",`+more+
		`"message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"`+c.id+`","content":`+js(userSaysNo)+"}]}}\n")
}

func (d *desk) newest() *client.Review { return d.review(d.reviews("")[0].ID) }

func (d *desk) wantFromTerminal(r *client.Review, choice, comment string) {
	d.t.Helper()
	if !r.HostReported || r.AnswerChoice != choice || r.AnswerComment != comment || len(r.Votes) > 0 {
		d.t.Errorf("want %q and %q from the terminal, got %+v", choice, comment, r)
	}
}

// outcomes are those of the calls, the newest first.
func (d *desk) outcomes() string {
	var all []string
	for _, e := range testkit.Must(d.ada.Activity(d.t.Context(), client.ActivityFilter{Kind: "tool_call"}))(d.t).Items {
		if e.Type == "call.finished" {
			all = append(all, e.Outcome)
		}
	}
	return strings.Join(all, " ")
}

// wantAskedAnew shows that nothing is left to spend on the same call.
func (d *desk) wantAskedAnew(tool, input string) {
	d.t.Helper()
	equal(d.t, "the decision on the same call", d.call(tool, input).submit().Specific.Decision, "ask")
}
