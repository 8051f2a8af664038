package e2e_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/storage/testkit"
)

// peakMemory is the most that the node has had in memory, in bytes.
func (d *gateDesk) peakMemory() int {
	status := testkit.Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", d.node.PID())))(d.t)
	return 1024 * testkit.Must(strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1])))(d.t)
}

func TestGateCarriesALargePostInFlatMemory(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("It reads the node's memory from /proc.")
	}
	begun := make(chan struct{}, 4)
	d := newGateDesk(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sum := sha256.New()
		_, _ = io.CopyN(sum, r.Body, 1<<20)
		begun <- struct{}{}
		_, _ = io.Copy(sum, r.Body)
		_, _ = fmt.Fprintf(w, "%x", sum.Sum(nil))
	}), "curl")
	d.ada.Run("policy", "apply", d.site.File("policy.yaml", "default: ask\nrules: [{name: model, match: {method: POST, host: 127.0.0.1, path: /model}, effect: allow}]\n"))
	conversation := func(size int) string {
		return `{"messages": [{"text": "` + strings.Repeat("and so on\\n", size/11) + `"}]}`
	}
	post := func(file, path string) string {
		return d.agent("curl", "-sS", "-X", "POST", "-T", file, d.upstream+path).Stdout
	}
	// The first large request loads what every later one shares.
	d.held(post(d.site.File("first.json", conversation(2e6)), "/upload"))
	before := d.peakMemory()
	isFlat := func(how string) {
		// The node lets about 25 MB of garbage gather before it collects.
		grown := d.peakMemory() - before
		if t.Logf("50 MB %s: the node's peak of %.1f MB grew by %.1f MB", how, float64(before)/1e6, float64(grown)/1e6); grown > 35e6 {
			t.Error("its memory is not flat")
		}
	}

	body := conversation(50e6)
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(body)))
	cmd := d.hermes.Command("gate", "run", "--", "curl", "-sS", "-X", "POST", "-T", "-", d.upstream+"/model")
	input := testkit.Must(cmd.StdinPipe())(t)
	agent := cliStart(t, cmd)
	testkit.Must(io.WriteString(input, body[:5e6]))(t)
	<-begun // The upstream has the start, and the agent has yet to send the rest.
	testkit.Must(io.WriteString(input, body[5e6:]))(t)
	_ = input.Close()
	cliEnded(t, agent.result(), 0, sum)
	isFlat("streamed")

	file := d.site.File("body.json", body)
	id := d.held(post(file, "/upload"))
	cliHas(t, d.ada.Run("get", id), sum, fmt.Sprintf("(%d bytes)", len(body)), "too large to show", "No secret", `{"messages": [{"text": "and so on`)
	d.ada.Run("answer", id, "approve")
	testkit.Equal(t, "the hash of what arrived", post(file, "/upload"), sum)
	d.arrived("POST /upload", 1)
	isFlat("held and then sent")
}

func TestGateHoldsALargePushAndSendsItOnce(t *testing.T) {
	t.Parallel()
	git, _ := exec.LookPath("git")
	repositories := t.TempDir()
	d := newGateDesk(t, &cgi.Handler{Path: git, Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + repositories, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=hermes"}}, "git")
	d.site.File(".gitconfig", "[user]\nname = Hermes\nemail = hermes@example.com\n[init]\ndefaultBranch = main\n")
	shell := func(script string) string {
		got := d.agent("sh", "-ec", script, "sh", filepath.Join(repositories, "shop.git"), d.upstream+"/shop.git")
		return got.Stdout + got.Stderr
	}
	shell(`git init -q --bare "$1"; git init -q shop`)
	random := make([]byte, 5e6)
	testkit.Must(rand.NewChaCha8([32]byte{}).Read(random))(t)
	d.site.File("shop/large", string(random))
	for i := range 200 {
		d.site.File(fmt.Sprint("shop/part", i), string(random[i*10:2000+i*20]))
	}
	commit := strings.TrimSpace(shell(`cd shop; git add .; git commit -qm Large; git rev-parse HEAD`))

	const push = `git -C shop push -q "$2" main`
	id := d.held(shell(push))
	cliHas(t, d.ada.Run("get", id), "create refs/heads/main at "+commit[:12], "4.8 MiB", "application/x-git-receive-pack-request", "is not text")
	// Several threads would pack it differently too, but not always.
	const repacked = `git -C shop -c pack.window=0 push -q "$2" main`
	testkit.Equal(t, "the retry's review", d.held(shell(repacked)), id)
	d.arrived("POST /shop.git/git-receive-pack", 0)
	d.ada.Run("answer", id, "approve")
	testkit.Equal(t, "the server's branch", shell(repacked+`; git -C "$1" fsck --no-progress; git -C "$1" rev-parse main`), commit+"\n")

	d.site.File("shop/large", string(random[:2e6]))
	cliHas(t, shell(`cd shop; git commit -qam Less; git push -q --no-thin "$2" :main main:other`), "Branches stay.")
	d.arrived("POST /shop.git/git-receive-pack", 1)
}
