package mask

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/action"
)

const (
	maxRepeated      = 64
	minRepeatedBytes = 6
)

// Beside is Text for words about an action, such as its outcome. It also masks the
// action's own secrets, which those words may repeat with no name to tell them by.
func Beside(a action.Action, text string) string {
	if text == "" {
		return ""
	}
	m := masker{found: new([]string)}
	m.action(a)
	return Text(m.withoutRepeats(text))
}

// withoutRepeats masks the secrets that were found so far wherever they stand in a text. It is not for
// an action itself, where calling a command's name a secret would then hide the command.
func (m masker) withoutRepeats(text string) string {
	secrets := slices.Clone(*m.found)
	slices.SortStableFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range secrets {
		pairs = append(pairs, secret, m.mark(secret))
	}
	if len(pairs) == 0 {
		return text
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// remember keeps a secret that is too unusual to stand in a text by chance.
func (m masker) remember(secret string) {
	secret = strings.TrimSpace(secret)
	unusual := len(secret) >= minRepeatedBytes && len(secret) <= maxValueBytes && !strings.Contains(secret, "MASKED") &&
		!runsSomething(secret) && !namesHost(secret) && !numberLike(secret) && (len(secret) > maxWordBytes || !every(secret, lower))
	if m.found != nil && unusual && len(*m.found) < maxRepeated && !slices.Contains(*m.found, secret) {
		*m.found = append(*m.found, secret)
	}
}
