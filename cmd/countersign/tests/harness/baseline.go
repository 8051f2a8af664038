package harness

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// BaselineRevision is the commit that benchmarks run beside: the one in BASELINE, or else the last release.
func BaselineRevision() string { return cmp.Or(os.Getenv("BASELINE"), "a357d79") }

// Baseline builds the binary of BaselineRevision, for Site.Program.
func Baseline(t testing.TB) string {
	t.Helper()
	path, err := buildFrom(baselineSource(t), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// PatchedBaseline is Baseline with a patch laid over its source.
func PatchedBaseline(t testing.TB, patch Patch) string {
	t.Helper()
	return patch.build(t, baselineSource(t))
}

// baselineSource keeps its folder from run to run, since Go's build cache goes by the path.
func baselineSource(t testing.TB) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	const unpack = `set -e; commit=$(git rev-parse --verify "$1^{commit}"); dir=$2/$commit
		[ -d "$dir" ] || { mkdir -p "$dir.$$"; git archive "$commit" | tar -x -C "$dir.$$"; mv "$dir.$$" "$dir"; }
		printf %s "$dir"`
	cmd := exec.Command("sh", "-c", unpack, "unpack", BaselineRevision(), filepath.Join(cache, "countersign-baseline"))
	cmd.Dir, cmd.Stderr = moduleRoot(t), os.Stderr
	dir, err := cmd.Output()
	if err != nil {
		t.Fatalf("unpack %s, which takes a clone with its history: %v", BaselineRevision(), err)
	}
	return string(dir)
}
