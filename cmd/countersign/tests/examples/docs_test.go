package examples_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/harness"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// recipes gives the code blocks of own-code.md that are in one language.
func recipes(t *testing.T, language string) (blocks []string) {
	page := testkit.Must(os.ReadFile(filepath.Join(repository, "docs/own-code.md")))(t)
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllSubmatch(page, -1) {
		blocks = append(blocks, string(match[1]))
	}
	if len(blocks) == 0 {
		t.Fatalf("own-code.md has no code in %s", language)
	}
	return blocks
}

func TestTheManualQuotesTheExamples(t *testing.T) {
	unindented := func(code string) string { return regexp.MustCompile(`(?m)^ +`).ReplaceAllString(code, "") }
	for language, pattern := range map[string]string{"typescript": "*.ts", "javascript": "*.js", "python": "python/*.py"} {
		files := testkit.Must(filepath.Glob(example(t, pattern)))(t)
		for _, block := range recipes(t, language) {
			if !slices.ContainsFunc(files, func(file string) bool {
				return strings.Contains(unindented(string(testkit.Must(os.ReadFile(file))(t))), unindented(block))
			}) {
				t.Errorf("own-code.md has code that is not in examples/%s:\n%s", pattern, block)
			}
		}
	}
}

func TestTheCurlRecipeGoesAheadOnlyOnAYes(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"curl", "jq"} {
		if _, err := exec.LookPath(program); err != nil {
			storagetest.Missing(t, program)
		}
	}
	s, script := newShop(t), recipes(t, "sh")[0]
	bash := s.node.As(s.key)
	bash.Program = "bash"
	for choice, want := range map[string]string{"yes": "deploying\n", "no": ""} {
		printed := make(chan string, 1)
		go func() { printed <- bash.Pipe(script).Stdout }()
		var open []client.Review
		harness.Eventually(t, "the question", func() bool {
			open = s.open()
			return len(open) > 0
		})
		s.answer(open[0], client.Answer{Choice: choice})
		if got := <-printed; got != want {
			t.Errorf("after %s it printed %q, want %q", choice, got, want)
		}
	}
}
