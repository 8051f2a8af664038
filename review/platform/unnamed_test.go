package platform_test

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestReviewAndBotNameNoPlatform(t *testing.T) {
	var names []string
	for _, p := range testkit.Platforms() {
		names = append(names, p.Name)
	}
	named := regexp.MustCompile(`(?i).*(` + strings.Join(names, "|") + `).*`)
	// The shapes of secrets are data about other people's services.
	excepted := []string{"review/mask/url_paths.go"}
	root, read := os.DirFS("../.."), 0
	for _, room := range []string{"review", "bot"} {
		err := fs.WalkDir(root, room, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") || slices.Contains(excepted, path) {
				return err
			}
			source, err := fs.ReadFile(root, path)
			if read++; named.Match(source) {
				t.Errorf("%s names a platform. Have the adapter declare it in its platform.Platform:\n%s", path, named.Find(source))
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if read == 0 {
		t.Error("no file was read")
	}
}
