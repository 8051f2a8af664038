package model

import (
	"fmt"
	"math/bits"
	"unicode"

	"github.com/countersign-bot/countersign/review"
)

const (
	// smallestWindow is the smallest context window that Ollama has had by default, in tokens.
	smallestWindow = 2048
	// minUsableCount is below any window. A server that reports less is not counting.
	minUsableCount = 256
)

// checkRead reports a prompt that the server may have cut to fit its context window. Ollama does
// that without an error, and drops the start: the instructions and the user's request.
func checkRead(prompt string, counted int) error {
	const fix = "give the model a larger context window, such as with OLLAMA_CONTEXT_LENGTH"
	least, most := tokenRange(prompt)
	switch {
	case counted < minUsableCount && most <= smallestWindow:
		return nil
	case counted < minUsableCount:
		return fmt.Errorf("%w: it gave no usable token count for a prompt of %d bytes. Use a server that reports usage", review.ErrPromptCut, len(prompt))
	case counted < least, cutToWindow(counted, most):
		return fmt.Errorf("%w: it counted %d tokens in a prompt of %d bytes, so %s", review.ErrPromptCut, counted, len(prompt), fix)
	}
	return nil
}

// tokenRange estimates the fewest and the most tokens that a text takes, whatever the tokenizer.
// The fewest are one for each word or 8 letters of it, and never more than a fifth of the bytes.
func tokenRange(text string) (least, most int) {
	words, letters, thirds := 0, 0, 0
	for _, r := range text {
		switch {
		case r == ' ', r <= unicode.MaxASCII && unicode.IsLetter(r):
			thirds++
		case r <= unicode.MaxASCII:
			thirds += 3
		default:
			thirds += 6
		}
		switch {
		case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana):
			letters += 3
		case unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark):
			letters++
		case letters > 0:
			words, letters = words+max(1, letters/8), 0
		}
	}
	return min(words+letters/8, len(text)/5), thirds / 3
}

// cutToWindow recognises the counts that a cut leaves, and so finds one too slight for an estimate.
// Ollama used to fill the window. It now keeps half of it, and 2 or 3 tokens more.
func cutToWindow(counted, most int) bool {
	tooSmall := func(window int) bool { return window >= smallestWindow && window%1024 == 0 && window < most }
	half := counted&^1 - 2
	return tooSmall(counted) || bits.OnesCount(uint(half)) == 1 && tooSmall(2*half)
}
