package realpath_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/countersign-bot/countersign/adapters/hook/realpath"
)

func TestWhereAPathLeads(t *testing.T) {
	root := realpath.Of(t.TempDir())
	if err := os.Mkdir(filepath.Join(root, "data"), 0o700); err != nil {
		t.Fatal(err)
	}
	for link, destination := range map[string]string{
		"short": "data", "broken": "short/new", "twice": filepath.Join(root, "broken"), "loop": "loop", "detour": "missing/../detour",
	} {
		if err := os.Symlink(destination, filepath.Join(root, link)); err != nil {
			t.Fatal(err)
		}
	}
	for path, want := range map[string]struct {
		leadsTo string
		plainly bool
	}{
		"data":          {"data", true},
		"short/new/key": {"data/new/key", true},
		"broken":        {"data/new", false},
		"twice/key":     {"data/new/key", false},
		"loop":          {"loop", false},
		"detour":        {"detour", false},
	} {
		_, err := realpath.Strict(filepath.Join(root, path))
		if got := realpath.Of(filepath.Join(root, path)); got != filepath.Join(root, want.leadsTo) || (err == nil) != want.plainly {
			t.Errorf("%s leads to %s, with the error %v; want %+v", path, got, err, want)
		}
	}
}
