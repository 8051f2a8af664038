package policy

import (
	"slices"
	"strings"
	"sync"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/policy/facts"
)

// secrets keeps an action's secrets out of its scopes, which are stored and shown. A masked scope is no way out:
// it would cover more than was shown. An action that is masked already counts as the raw one does.
type secrets struct {
	line action.Action
	// inWords reports whether the words of an exact operation may hold one. That takes long for a large edit, which need not know.
	inWords func() bool
}

func secretsOf(a action.Action, workspace string) secrets {
	return secrets{
		line: action.Action{Kind: action.Shell, Command: a.Command},
		inWords: sync.OnceValue(func() bool {
			return mask.Marked(string(mask.Action(a).Canonical())) || mask.Marked(mask.Text(workspace))
		}),
	}
}

// givenAwayBy reports whether names hold a secret, or a digest against which one could be guessed.
func (s secrets) givenAwayBy(names []string) bool {
	// A line's names come from its words, and masking those once is cheaper than masking each list.
	if s.line.Command != "" && !s.inWords() {
		return false
	}
	masked := strings.ToUpper(mask.Beside(s.line, strings.Join(names, "\n"))) // A host is in lower case, with any mark in it.
	return mask.Marked(masked) || mask.HoldsToken(masked) || slices.ContainsFunc(names, facts.IsExact) && s.inWords()
}
