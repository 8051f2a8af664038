//go:build unix

package bind_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/bind"
)

// tree is a folder in which commands run.
type tree struct {
	testing.TB
	dir string
}

func newTree(t testing.TB, names ...string) tree {
	d := tree{t, t.TempDir()}
	for _, name := range names {
		d.write(name, "the text of "+name+"\n")
	}
	return d
}

func (d tree) ok(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d tree) path(name string) string { return filepath.Join(d.dir, name) }

func (d tree) write(name, text string) {
	d.ok(os.MkdirAll(filepath.Dir(d.path(name)), 0o700))
	d.ok(os.WriteFile(d.path(name), []byte(text), 0o700))
}

func (d tree) link(name, target string) {
	_ = os.Remove(d.path(name))
	d.ok(os.Symlink(target, d.path(name)))
}

func (d tree) open(name string, flag int) *os.File {
	file, err := os.OpenFile(d.path(name), flag, 0o600)
	d.ok(err)
	d.Cleanup(func() { _ = file.Close() })
	return file
}

// take also checks that the server would accept the list.
func (d tree) take(c bind.Command) *bind.Snapshot {
	d.Helper()
	c.Dir = d.dir
	s, err := bind.Take(d.Context(), c)
	d.ok(err)
	d.ok(action.Action{Kind: action.Shell, Command: "x", BoundFiles: s.Files()}.Validate())
	return s
}

// lists compares the paths, each with its state unless that is hashed.
func (d tree) lists(c bind.Command, want string) {
	d.Helper()
	var got []string
	for _, f := range d.take(c).Files() {
		got = append(got, strings.TrimSuffix(f.Path+":"+f.State, ":hashed"))
	}
	if strings.Join(got, " ") != want {
		d.Errorf("%s: bound %q, want %q", c.Line, got, want)
	}
}

func (d tree) changes(s *bind.Snapshot, want string) {
	d.Helper()
	changes, err := s.Changes(d.Context())
	if got := strings.Trim(fmt.Sprint(changes), "[]"); got != want || err != nil {
		d.Errorf("the changes are %q (%v), want %q", got, err, want)
	}
}

func TestTheFilesThatACommandNames(t *testing.T) {
	d := newTree(t, "tfplan", "infra/tfplan", "infra/only", "deploy.sh", "a.sh", "m.sql", "n.sql", ".hidden.sql", "bin/release", "k8s/a.yaml", "build/out", "app.log", "home/x.sql")
	d.write("bin/tool", "\x7fELF\x00")
	d.write("packed", "echo text\n\x00")
	d.write("compiled", "\x7fELF\x00")
	d.ok(syscall.Mkfifo(d.path("pipe"), 0o600))
	t.Setenv("PATH", d.path("bin"))
	t.Setenv("HOME", d.path("home"))
	for line, want := range map[string]string{
		"terraform apply tfplan":                   "tfplan",
		"terraform -chdir=infra apply only":        "infra/only",
		"terraform -chdir=infra apply tfplan":      "tfplan infra/tfplan",
		"make -C infra -f only":                    "infra/only",
		"env -C infra terraform apply only":        "infra/only",
		"./deploy.sh":                              "deploy.sh",
		"./compiled":                               "compiled",
		"release 4.2":                              "bin/release",
		"bash release":                             "bin/release",
		"tool":                                     "",
		d.path("bin/tool"):                         "",
		"bash -e deploy.sh":                        "deploy.sh",
		"sh -c './a.sh && psql -f m.sql'":          "a.sh m.sql",
		"sh -c 'cd infra && terraform apply only'": "infra/only",
		"sh -c 'psql < m.sql > app.log'":           "m.sql",
		"sh -c 'cat *.sql | psql | tee app.log'":   "m.sql n.sql",
		"sh -c 'cat ~/x.sql'":                      "home/x.sql",
		"sudo -u db timeout 5 env A=1 release":     "bin/release",
		"sudo sh -c 'timeout 5 ./a.sh'":            "a.sh",
		"env SCRIPT=m.sql migrate":                 "m.sql",
		"psql --file=m.sql":                        "m.sql",
		"psql -fm.sql":                             "m.sql",
		"curl -d @m.sql -F a=@n.sql x":             "m.sql n.sql",
		"aws --cli-input-json file://m.sql":        "m.sql",
		"helm -f m.sql,n.sql":                      "m.sql n.sql",
		"cat m.sql ./m.sql " + d.path("m.sql"):     "m.sql",
		"kubectl apply -f k8s":                     "k8s/",
		"helm upgrade shop ./k8s":                  "k8s/",
		"make build":                               "",
		"jq . /":                                   "",
		"rm -rf ./build app.log":                   "",
		"sudo timeout 5 tee -a app.log":            "",
		"sudo -u db cat m.sql; tee m.sql":          "m.sql",
		"deploy rm m.sql":                          "m.sql",
		"sh -c 'deploy rm m.sql; rm m.sql'":        "m.sql",
		"git commit .":                             "",
		"terraform plan -out=tfplan":               "",
		"curl --output app.log -d @m.sql x":        "m.sql",
		"curl -o app.log x":                        "",
		"unzip -o m.sql":                           "m.sql",
		"touch app.log":                            "",
		"cat pipe /dev/zero /dev/stdin /dev/null":  "pipe:stream /dev/zero:stream",
	} {
		d.lists(bind.Command{Line: line}, want)
		if !strings.ContainsAny(line, "';") {
			d.lists(bind.Command{Line: line, Args: strings.Fields(line)}, want)
		}
	}
	for line, want := range map[string]string{
		"bash -o pipefail deploy.sh app.log":   "deploy.sh",
		"./deploy.sh app.log; source a.sh":     "deploy.sh a.sh",
		"bash --rcfile a.sh deploy.sh app.log": "a.sh deploy.sh",
		"./packed; python3 compiled":           "packed compiled",
		"release; ./compiled; cat app.log":     "",
		"python3 -c 'print(1)' app.log":        "",
	} {
		d.lists(bind.Command{Line: line, ScriptsOnly: true}, want)
	}
}

func TestEachKindOfChangeIsNamed(t *testing.T) {
	d := newTree(t, "plan", "k8s/a", "k8s/deep/b", "k8s/.git/index")
	d.write("v1/run", "the same")
	d.write("v2/run", "the same")
	d.link("current", "v1")
	d.link("k8s/loop", ".")
	s := d.take(bind.Command{Line: "apply plan late current/run", Bind: []string{"k8s"}})
	want := action.BoundFile{Path: "plan", State: action.FileHashed, Size: 17, SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte("the text of plan\n")))}
	if files := s.Files(); files[1] != want || files[2].RealPath != "v1/run" {
		t.Errorf("the files are %+v", files)
	}
	d.write("plan", "the text of PLAN\n")
	d.changes(s, "{plan changed}")
	d.write("plan", "the text of plan\n")
	d.write("k8s/.git/index", "refreshed")
	d.changes(s, "")

	d.ok(os.Remove(d.path("k8s/loop")))
	s = d.take(bind.Command{Line: "apply plan late current/run", Bind: []string{"k8s"}})
	d.link("current", "v2")
	d.write("late", "")
	d.ok(os.Rename(d.path("k8s/a"), d.path("k8s/c")))
	d.ok(os.Remove(d.path("plan")))
	d.ok(syscall.Mkfifo(d.path("plan"), 0o600))
	d.changes(s, "{current/run changed} {k8s/a vanished} {k8s/c appeared} {late appeared} {plan changed}")
	if required, _ := s.RequiredChanges(t.Context()); fmt.Sprint(required) != "[{k8s/a vanished} {k8s/c appeared}]" {
		t.Errorf("the required changes are %v", required)
	}
	if now := d.take(bind.Command{Bind: []string{"k8s"}}).Files()[0]; now.SHA256 == s.Files()[0].SHA256 || now.Files != 2 {
		t.Errorf("after a rename, the folder is %+v", now)
	}
}

func TestALargeFileIsReadInConstantMemoryButNotByAQuickLook(t *testing.T) {
	const size = 33 << 20
	d := newTree(t, "big")
	d.ok(os.Truncate(d.path("big"), size))
	quick := bind.Command{Line: "cat big", Quick: true}
	if d.lists(quick, "big:unread"); !d.take(quick).Partial() {
		t.Error("the quick look passes for a whole one")
	}
	d.lists(bind.Command{Line: "cat big", Quick: true, Bind: []string{"big"}}, "big")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	d.lists(bind.Command{Line: "cat big"}, "big")
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > size/8 {
		t.Errorf("hashing took %d bytes", after.TotalAlloc-before.TotalAlloc)
	}

	// A copy with the same size and time takes its place.
	s := d.take(quick)
	info, err := os.Stat(d.path("big"))
	d.write("other", "")
	d.ok(errors.Join(err, os.Truncate(d.path("other"), size), os.Chtimes(d.path("other"), info.ModTime(), info.ModTime()), os.Rename(d.path("other"), d.path("big"))))
	d.changes(s, "{big changed}")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := bind.Take(ctx, bind.Command{Dir: d.dir, Bind: []string{"big"}}); !errors.Is(err, context.Canceled) {
		t.Errorf("an interrupted read gave %v", err)
	}
}

func TestWhatCannotBeBoundOnRequestIsAnError(t *testing.T) {
	d := newTree(t, "log", "closed")
	d.ok(errors.Join(syscall.Mkfifo(d.path("pipe"), 0o600), os.Chmod(d.path("closed"), 0)))
	cases := map[string]bind.Command{
		"gone can't be bound: no such file": {Bind: []string{"gone"}},
		"pipe can't be bound: it is a pipe": {Bind: []string{"pipe"}},
		"/dev/zero can't be bound":          {Bind: []string{"/dev/zero"}},
		"only one of":                       {Bind: []string{"log"}, Exclude: []string{"./log"}},
		"own output":                        {Bind: []string{"log"}, Outputs: []*os.File{d.open("log", os.O_WRONLY)}},
	}
	if os.Getuid() != 0 {
		cases["permission denied"] = bind.Command{Bind: []string{"closed"}}
		d.lists(bind.Command{Line: "sudo cat closed"}, "closed:unread")
	}
	for want, c := range cases {
		c.Dir = d.dir
		if _, err := bind.Take(t.Context(), c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestWhatIsLeftOutIsListedAndMayChange(t *testing.T) {
	d := newTree(t, "app/main", "app/log", "app/out", "data/a", "data/b")
	c := bind.Command{
		Line: "run data/a data/b new.log", Bind: []string{"app", "data/b"}, Exclude: []string{"app/log", "data", "new.log"},
		Outputs: []*os.File{d.open("app/out", os.O_WRONLY)},
	}
	d.lists(c, "app/log:excluded data:excluded new.log:excluded app/out:excluded app/ data/b")
	s := d.take(c)
	for _, name := range []string{"app/main", "app/log", "app/out", "data/a", "data/b", "new.log"} {
		d.write(name, "more")
	}
	d.changes(s, "{app/main changed} {data/b changed}")
	d.lists(bind.Command{Line: "run data/../app/main", Exclude: []string{"data"}}, "data:excluded data/../app/main")
}

func TestStandardInputIsBoundAndLeftUnread(t *testing.T) {
	d := newTree(t, "m.sql")
	stdin := d.open("m.sql", os.O_RDONLY)
	_, err := stdin.Seek(4, io.SeekStart)
	d.ok(err)
	s := d.take(bind.Command{Line: "load", Stdin: stdin})
	if got := s.Files()[0]; got.Path != "/dev/stdin" || got.SHA256 != fmt.Sprintf("%x", sha256.Sum256([]byte("text of m.sql\n"))) {
		t.Errorf("standard input is %+v", got)
	}
	d.write("m.sql", "the other text")
	d.changes(s, "{/dev/stdin changed}")
	if rest, _ := io.ReadAll(stdin); string(rest) != "other text" {
		t.Errorf("the command would read %q", rest)
	}
}

func TestHundredsOfFilesAreAllBound(t *testing.T) {
	d := newTree(t)
	for i := range 2001 {
		d.write(fmt.Sprintf("many/%04d", i), "")
	}
	s := d.take(bind.Command{Line: "cat many/0[0-2]*"})
	if files := s.Files(); len(files) != action.MaxBoundFiles || files[99].Path != "" || files[99].Files != 201 {
		t.Fatalf("%d entries, and the last is %+v", len(files), files[len(files)-1])
	}
	d.write("many/0299", "a b")
	d.changes(s, "{many/0299 changed}")
	if d.take(bind.Command{Line: "cat many/0[0-2]*"}).Files()[99].SHA256 == s.Files()[99].SHA256 {
		t.Error("the last entry does not stand for the last file")
	}
	quick := bind.Command{Line: "kubectl apply -f many", Quick: true}
	if d.lists(quick, "many/:too_many"); !d.take(quick).Partial() {
		t.Error("the quick look passes for a whole one")
	}
	d.lists(bind.Command{Line: "kubectl apply -f many"}, "many/")
}

func TestOddNamesAreBound(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux takes names that are not UTF-8")
	}
	names := []string{"caf\xe9", "a\nb\x1b[2J", "*"}
	newTree(t, append(names, "other")...).lists(bind.Command{Line: "cat", Args: append([]string{"cat"}, names...)}, `"caf\xe9" `+names[1]+" *")
}

func TestAHashThatCouldGiveASecretAwayIsMarked(t *testing.T) {
	d := newTree(t, ".env", "dir/id_rsa", "plain")
	large := strings.Repeat("echo padding\n", 6000) + "export DB_PASSWORD=hunter2hunter2\n"
	d.write("pin", "4711\n")
	d.write("version", "4.2\n")
	d.write("login.sh", "export DB_PASSWORD=hunter2hunter2\n")
	d.write("large.sh", large)
	d.link("harmless", ".env")
	c := bind.Command{Line: "use .env dir/ harmless pin login.sh large.sh plain", Bind: []string{"version"}, Attached: [][]byte{[]byte(large)}}
	var secret []string
	for _, f := range d.take(c).Files() {
		if f.Secret {
			secret = append(secret, f.Path)
		}
	}
	if got := strings.Join(secret, " "); got != ".env dir/ harmless pin login.sh large.sh" {
		t.Errorf("the secret files are %s", got)
	}
}

func TestAnEditMayNameOnlyWhatWasBound(t *testing.T) {
	d := newTree(t, "a", "b", "k8s/x", "log")
	s := d.take(bind.Command{Line: "apply a -f k8s", Exclude: []string{"log"}})
	if unseen := s.Unseen(t.Context(), "apply ./a k8s/x log | cat - b"); fmt.Sprint(unseen) != "[b]" {
		t.Errorf("unseen: %v", unseen)
	}
}

func FuzzTake(f *testing.F) {
	for _, line := range []string{"terraform -chdir=d apply a", "sh -c 'cd d; cat [!a]* <../a'", "x -fa,b @d/ k=file://a", "-C", "env -C d bash $'\\x00'"} {
		f.Add(line)
	}
	d := newTree(f, "a", "b", "d/a")
	d.link("d/loop", "..")
	f.Fuzz(func(t *testing.T, line string) {
		// Stay in the test's own folder.
		if strings.ContainsAny(strings.NewReplacer("d/", "", "file://a", "", "<../a", "").Replace(line), "/~$.") {
			t.Skip()
		}
		d := tree{t, d.dir}
		d.changes(d.take(bind.Command{Line: line, Args: strings.Fields(line)}), "")
	})
}
