package facts

import "slices"

const (
	// lookingVerbs say that a program or a tool only looks, also after a noun, as in "acme ticket list".
	lookingVerbs wordSet = "list ls show view get describe " + searchingVerbs
	// searchingVerbs take any text, so the word after one says nothing.
	searchingVerbs wordSet = "search find"
	// reportWords say so only as the first subcommand. A later one may be an object, as in "acme rotate logs".
	reportWords wordSet = "status info logs diff stats count outdated help check lint validate verify typecheck"
	// privateSubjects are what a mere look would give away.
	privateSubjects wordSet = credentialNouns + ` tokens key keys vault env environment variable variables config configuration settings
		cookie cookies clipboard screen screenshot history mail gmail email emails inbox message messages contact contacts customer customers`
	// outwardWords say that it hands something over, fetches code to run, or runs what it is given.
	outwardWords wordSet = `push publish release deploy upload submit send post mail email notify sync ship promote apply merge approve
		pay charge refund transfer install add update upgrade migrate seed import login prod production live
		pull fetch download clone pub deps
		run exec execute eval evaluate x dlx npx bunx uvx sh shell code script call spawn start launch serve tmux open`
	// changingVerbs change something, even beside a looking verb, as in "acme archive list".
	changingVerbs wordSet = `create new make set put edit write save mark close move copy use select switch
		archive restore cancel share rotate rename`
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
	if !f.ownProgram(p) || saysMoreThanLooking(p.Words[0]) {
		return nil
	}
	for i := 1; i < min(len(p.Words), maxInquiryWords); i++ {
		word, start := p.Words[i], p.Words[:i+1]
		switch first := !slices.ContainsFunc(p.Words[1:i], func(w string) bool { return !bareFlags.has(w) }); {
		case lookingVerbs.has(word), first && reportWords.has(word):
			// It may yet be a noun, as in "acme list send", or have a private object.
			if i+1 < len(p.Words) && !searchingVerbs.has(word) && isPlainWord(p.Words[i+1]) && saysMoreThanLooking(p.Words[i+1]) {
				return nil
			}
			return start
		case bareFlags.has(word):
		case isFlag(word), !isPlainWord(word), saysMoreThanLooking(word):
			return nil
		}
	}
	return nil
}

// Inquires reports whether the name of an MCP server's tool says that it only looks, as "get_issue" and "jira_list_boards" do.
func (f *Facts) Inquires(p *Part) bool {
	server, name := splitToolName(f.action)
	if p.Tool == nil || server == "" || p.carried != nil || p.Needs != nil || p.Edits {
		return false
	}
	words := nameWords(name)
	verb := slices.IndexFunc(words, lookingVerbs.has)
	// As the last of several words it may be an object, as in "reorder_list".
	return (verb == 0 || verb == 1 && len(words) > 2) && !saysMoreThanLooking(name) &&
		!wordSet("and or then").hasAny(words) && !privateSubjects.hasAny(nameWords(server))
}

func saysMoreThanLooking(name string) bool {
	return slices.ContainsFunc(nameWords(name), func(word string) bool {
		return outwardWords.has(word) || isLossVerb(word) || changingVerbs.has(word) || privateSubjects.has(word)
	})
}
