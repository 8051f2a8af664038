package harness

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Patch replaces a text that occurs exactly once in a file, whose path starts at the module's root.
type Patch struct{ File, Old, New string }

// Patched builds a binary with a patch laid over its source, for Site.Program. The checkout is not touched.
func Patched(t testing.TB, patch Patch) string {
	t.Helper()
	return patch.build(t, moduleRoot(t))
}

func moduleRoot(t testing.TB) string {
	t.Helper()
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		t.Fatalf("find the module: %v", err)
	}
	return strings.TrimSpace(string(root))
}

func (patch Patch) build(t testing.TB, root string) string {
	t.Helper()
	original := filepath.Join(root, patch.File)
	source, err := os.ReadFile(original)
	if err != nil {
		t.Fatal(err)
	}
	if found := strings.Count(string(source), patch.Old); found != 1 {
		t.Fatalf("%s has %q %d times, not once: bring the patch up to date", patch.File, patch.Old, found)
	}
	dir := t.TempDir()
	patched, overlay := filepath.Join(dir, "patched.go"), filepath.Join(dir, "overlay.json")
	replacements, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{original: patched}})
	err = errors.Join(err, os.WriteFile(overlay, replacements, 0o600),
		os.WriteFile(patched, []byte(strings.Replace(string(source), patch.Old, patch.New, 1)), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	path, err := buildFrom(root, dir, "-overlay", overlay)
	if err != nil {
		t.Fatal(err)
	}
	return path
}
