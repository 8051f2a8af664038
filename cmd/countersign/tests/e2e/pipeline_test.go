//go:build linux

package e2e_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const docsFolder = "../../../../docs/"

// fakeTerraform takes only the recipe's commands. It plans what main.tf says, and applies a plan by printing it.
const fakeTerraform = `#!/bin/sh
case "$*" in
"init -input=false") ;;
"plan -input=false -detailed-exitcode -out=tfplan")
	test -f main.tf || exit 1
	echo "$(cat main.tf), in attempt $GITHUB_RUN_ATTEMPT" > tfplan
	test ! -s main.tf || exit 2 ;;
"show -no-color tfplan") echo "It will $(cat tfplan)" ;;
"apply tfplan") echo "Applied: $(cat tfplan)" ;;
*) echo "unexpected: $*" >&2; exit 9 ;;
esac
`

type workflowStep struct {
	Name, ID, If, Run string
	Env               map[string]string
}

// runner runs the recipe's steps as GitHub's runner does.
type runner struct {
	*cliDesk
	steps []workflowStep
	// contexts has the values of the expressions in env.
	contexts map[string]string
	machine  *harness.Site
	path     string
}

func newRunner(t *testing.T) *runner {
	recipe := string(testkit.Must(os.ReadFile(docsFolder + "examples/github-actions.yml"))(t))
	page := string(testkit.Must(os.ReadFile(docsFolder + "pipelines.md"))(t))
	if !strings.Contains(page, "```yaml\n"+recipe+"```") {
		t.Error("pipelines.md does not show examples/github-actions.yml as it is")
	}
	var workflow struct {
		Jobs map[string]struct{ Steps []workflowStep }
	}
	if err := yaml.Unmarshal([]byte(recipe), &workflow); err != nil {
		t.Fatal(err)
	}
	d := newCLIDesk(t, "")
	d.site.Run("person", "edit", "ada", "--team", "sre")
	d.ada.Run("policy", "apply", d.site.File("policy.yaml", regexp.MustCompile("(?s)```yaml\n(rules:.*?)```").FindStringSubmatch(page)[1]))
	archive := releaseArchive(t)
	downloads := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(archive) }))
	t.Cleanup(downloads.Close)

	r := &runner{cliDesk: d, steps: workflow.Jobs["deploy"].Steps, machine: harness.New(t), path: t.TempDir(), contexts: map[string]string{
		"${{ vars.COUNTERSIGN_ARCHIVE }}": downloads.URL, "${{ vars.COUNTERSIGN_SHA256 }}": sha256Of(string(archive)),
		"${{ vars.COUNTERSIGN_URL }}": d.node.URL, "${{ secrets.COUNTERSIGN_KEY }}": d.site.Key("deploy", "--service"),
	}}
	if err := os.WriteFile(filepath.Join(r.path, "terraform"), []byte(fakeTerraform), 0o700); err != nil {
		t.Fatal(err)
	}
	r.path += ":/usr/bin:/bin"
	r.machine.Program = "bash"
	r.machine.Env = []string{
		"HOME=" + r.machine.Home, "RUNNER_TEMP=" + t.TempDir(), "GITHUB_SHA=0a1b2c3", "GITHUB_TRIGGERING_ACTOR=$(exit 9)",
		"GITHUB_SERVER_URL=https://github.example", "GITHUB_REPOSITORY=acme/shop", "GITHUB_RUN_ID=7",
	}
	return r
}

// releaseArchive is laid out as those of `make release`. It has a link to the binary, which would take seconds to pack.
func releaseArchive(t *testing.T) []byte {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	link := &tar.Header{Name: "countersign-dev-linux-amd64/countersign", Typeflag: tar.TypeSymlink, Linkname: harness.Binary(t)}
	if err := errors.Join(files.WriteHeader(link), files.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	return archive.Bytes()
}

// job runs the steps in order, and returns the last one that started. If that is the recipe's last, it may still run.
func (r *runner) job(attempt string) (name string, last *cliWaiting) {
	path, outputs := r.path, map[string]bool{"": true}
	for i, step := range r.steps {
		if step.Run == "" || !outputs[step.If] {
			continue
		}
		if strings.Contains(step.Run, "${{") {
			r.t.Fatalf("the step %q puts an expression into its script, where it would be code", step.Name)
		}
		pathFile, outputFile := r.machine.File("path", ""), r.machine.File("output", "")
		machine := r.machine.With("PATH="+path, "GITHUB_PATH="+pathFile, "GITHUB_OUTPUT="+outputFile, "GITHUB_RUN_ATTEMPT="+attempt)
		for variable, expression := range step.Env {
			machine = machine.With(variable + "=" + r.contexts[expression])
		}
		name, last = step.Name, cliStart(r.t, machine.Command("--noprofile", "--norc", "-eo", "pipefail", machine.File("step.sh", step.Run)))
		if i == len(r.steps)-1 || last.result().Code != 0 {
			break
		}
		for _, folder := range strings.Fields(string(testkit.Must(os.ReadFile(pathFile))(r.t))) {
			path = folder + ":" + path
		}
		for _, output := range strings.Fields(string(testkit.Must(os.ReadFile(outputFile))(r.t))) {
			key, value, _ := strings.Cut(output, "=")
			outputs["steps."+step.ID+".outputs."+key+" == '"+value+"'"] = true
		}
	}
	return name, last
}

func (r *runner) asks(attempt string) *cliWaiting {
	_, w := r.job(attempt)
	w.id = w.says(`Waiting for .* (rev_\w+): http`)[1]
	return w
}

func (r *runner) endsAt(step string, code int) {
	r.t.Helper()
	if name, w := r.job("1"); name != step || w.result().Code != code {
		r.t.Errorf("the job ended at %q with %+v, want %q with %d", name, w.result(), step, code)
	}
}

func TestTheRecipeForGitHubActions(t *testing.T) {
	t.Parallel()
	r := newRunner(t)
	r.endsAt("Plan", 1)
	r.machine.File("main.tf", "")
	r.endsAt("Plan", 0)

	r.machine.File("main.tf", "add a queue")
	cancelled := r.asks("1")
	cliEnded(t, cancelled.signal(os.Interrupt).result(), 124, "", "is withdrawn")
	cliHas(t, r.ada.Run("get", cancelled.id), "Withdrawn")

	denied := r.asks("2")
	r.ada.Run("answer", denied.id, "deny")
	cliEnded(t, denied.result(), 126, "", "DENIED_BY_PERSON")

	// A runner that dies leaves its review open, and an approval of that does not cover the plan of the next attempt.
	lost := r.asks("3")
	lost.signal(os.Kill).result()
	r.ada.Run("answer", lost.id, "approve")
	approved := r.asks("4")
	cliHas(t, r.ada.Run("get", approved.id), sha256Of("add a queue, in attempt 4\n"), "sre", "What is attached is the agent's own account",
		"Commit 0a1b2c3, started by $(exit 9): https://github.example/acme/shop/actions/runs/7")
	cliHas(t, r.ada.Run("attachment", approved.id), "It will add a queue, in attempt 4")
	r.ada.Run("answer", approved.id, "approve")
	cliEnded(t, approved.result(), 0, "Applied: add a queue, in attempt 4\n")

	r.contexts["${{ vars.COUNTERSIGN_SHA256 }}"] = sha256Of("another archive")
	r.endsAt("Install Countersign", 1)
}
