package facts

import (
	"crypto/sha256"
	"encoding/hex"
	"path"
	"strings"
)

// Command is one simple command, in the forms that command patterns are matched against.
type Command struct {
	// Text is its words, without their quotes, joined by spaces.
	Text string
	// Program is as ProgramName returns it.
	Program string
	// Flags are as SplitFlag returns them.
	Flags []string
	// Operands is the words that are not flags, joined. As a word after a leading flag may be that
	// flag's value, there is one entry for each word at which the operands could start, and one
	// without any word that follows a flag.
	Operands []string
	// Open says that some word is only known when the command runs.
	Open bool
	// KnownOperands is Operands up to the first such word.
	KnownOperands []string
	// Globs are the words that the shell will replace by file names.
	Globs []string
	// Tail marks the last words of another part's command, offered to deny and ask rules in case that
	// command runs them. It adds nothing to what that part does.
	Tail bool
}

// ProgramName returns the name by which a program is recognised, wherever it lies, and whichever
// version a launcher is asked for, as in prisma@5.
func ProgramName(word string) string {
	name := strings.ToLower(path.Base(word))
	if at := strings.IndexByte(name, '@'); at > 0 {
		name = name[:at]
	}
	return strings.TrimSuffix(name, ".exe")
}

// SplitFlag takes a group of one-letter flags apart: "-rf" is "-r" and "-f".
func SplitFlag(word string) []string {
	letters := strings.TrimSuffix(word[1:], "*")
	if len(letters) < 2 || len(letters) > 52 || strings.ContainsFunc(letters, func(r rune) bool { return !isAlphanumeric(r) }) {
		return []string{word}
	}
	flags := make([]string, len(letters))
	for i := range letters {
		flags[i] = "-" + letters[i:i+1]
	}
	return flags
}

func isAlphanumeric(r rune) bool {
	return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9'
}

const exactMark = " (exactly as shown, "

// exactly names an operation that a grant covers only with the very same words. It shows a digest
// of them. That has no key, so it must not be stored for an action that holds a secret.
func exactly(name string, words ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(words, "\x00")))
	return name + exactMark + hex.EncodeToString(sum[:10]) + ")"
}

// Outermost returns the part of the action itself that carries p, or else p.
func (p *Part) Outermost() *Part {
	for p.carrier != nil {
		p = p.carrier
	}
	return p
}

// IsExact reports whether only the very same words repeat an operation.
func IsExact(operation string) bool { return strings.Contains(operation, exactMark) }

// carry counts what the inner parts need and risk as p's own.
func (p *Part) carry(inner []*Part) {
	for _, q := range inner {
		if !q.Carried {
			q.carrier, q.ownNeeds, p.carried = p, q.Needs, append(p.carried, q)
		}
		q.Carried = true
		p.Needs = append(p.Needs, q.Needs...)
		q.Needs = nil
		p.flag(q.Boundary)
		p.Literal = p.Literal && !q.Unreadable
	}
}

// OperationName returns an operation without the digest that an exact one has.
func OperationName(operation string) string {
	name, _, _ := strings.Cut(operation, exactMark)
	return name
}
