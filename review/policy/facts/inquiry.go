package facts

import (
	"slices"
	"strings"
)

const (
	// inquiringVerbs say that a program or a tool looks at something, or checks it.
	inquiringVerbs wordSet = `list ls show view get status info describe search find log logs diff history stats count outdated version help
		read snapshot screenshot check lint validate verify test typecheck`
	// outwardWords say that it hands something over, fetches code to run, or runs what it is given.
	outwardWords wordSet = `push publish release deploy upload submit send post mail email notify sync ship promote apply merge approve
		pay charge refund transfer install add update upgrade migrate seed import login prod production live
		pull fetch download clone pub deps
		run exec execute eval evaluate x dlx npx bunx uvx sh shell code script call spawn start launch serve tmux open`
	// changingVerbs make a later word their object, as in "acme set status".
	changingVerbs wordSet = "create new make set put edit write save mark close move copy use select switch"
	// bareFlags take no value, so the word after one is still a subcommand.
	bareFlags wordSet = "--json --readonly --read-only --no-color --no-pager --quiet"

	maxInquiryWords = 4
)

// ownProgram reports whether the part runs one named program in the workspace, and gives it no code, query or other command to run.
func (f *Facts) ownProgram(p *Part) bool {
	c := p.call
	if c == nil || !p.Literal || !p.InWorkspace || p.Boundary != "" || p.carried != nil || c.source.Input != nil || anyStartup(p.Paths) {
		return false
	}
	others := []wordSet{shells, interpreters, databaseTools, socketTools, archivers, fileWriters}
	if slices.ContainsFunc(others, func(set wordSet) bool { return set.has(c.program) || set.has(unversioned(c.program)) }) {
		return false
	}
	work := f.Work(p, func(*Part) bool { return false })
	return len(work) == 1 && work[0].Kind == RunsProgram && work[0].With == ""
}

// Inquiry returns the start of a command that by its words only looks or checks, such as "acme ticket list".
// It is nil for any other part.
func (f *Facts) Inquiry(p *Part) []string {
	if !f.ownProgram(p) || isOutward(p.Words[0]) {
		return nil
	}
	for i := 1; i < min(len(p.Words), maxInquiryWords); i++ {
		switch word := p.Words[i]; {
		case inquiringVerbs.has(word):
			return p.Words[:i+1]
		case bareFlags.has(word):
		case isFlag(word), !isPlainWord(word), isOutward(word), changingVerbs.has(word):
			return nil
		}
	}
	return nil
}

// StaysLocal reports whether a command works in the workspace, and has no word that suggests more.
func (f *Facts) StaysLocal(p *Part) bool {
	return f.ownProgram(p) && !p.call.source.Piped && !slices.ContainsFunc(p.Words, isOutward)
}

// Inquires reports whether a tool's name says that it only looks or checks.
func (f *Facts) Inquires(p *Part) bool {
	_, name := splitToolName(f.action)
	words := nameWords(name)
	return p.Tool != nil && p.carried == nil && p.Needs == nil && !p.Edits && inquiringVerbs.hasAny(words) && !isOutward(name) &&
		!changingVerbs.hasAny(words) && !wordSet("and or then").hasAny(words)
}

func isOutward(text string) bool {
	return slices.ContainsFunc(nameWords(strings.ReplaceAll(text, "=", " ")), func(word string) bool { return outwardWords.has(word) || isLossVerb(word) })
}
