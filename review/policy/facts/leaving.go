package facts

import "slices"

const (
	idlePrograms wordSet = "base64 cat cut echo grep head jq nice printf sleep sort tail time timeout tr true uniq wc"
	// detachedPrograms take no orders from the project's files, but for git's settings. Others do: npm obeys
	// .npmrc, and glab and supervisorctl a file below the current folder.
	detachedPrograms wordSet = "git gh docker podman nerdctl kubectl oc helm systemctl"
)

// historyOptions make git log show no file, so that it starts no program to compare or convert one.
var historyOptions = options{
	`-0 -1 -2 -3 -4 -5 -6 -7 -8 -9 --oneline --graph --decorate --no-decorate --all --reverse --left-right --merges --no-merges
	--first-parent --format --pretty --date --no-color --count`,
	"-n --max-count --since --until --author --grep",
}

// Idle reports whether a part only prints, filters, waits or changes folder. Other reads follow the
// agent's links, and some, like git's, obey settings that it can write.
func (p *Part) Idle() bool {
	if !p.ReadOnly || p.Command == nil {
		return false
	}
	return p.Command.Program == "cd" || p.isInert() || len(p.Paths) == 0 && idlePrograms.has(p.Command.Program)
}

// LoneReads is a line of status reads that is fit to run outside a sandbox, as far as its text can tell.
type LoneReads struct {
	// GitFolders are those in which it runs git, or a program that asks git about the repository.
	GitFolders []string
	// Remotes are the names that it gives to git. Git takes one that it does not know for a path.
	Remotes []string
	// Fetches says that it updates or compares the repository's refs, and ReadsHistory that it looks at them.
	// Any other line needs only the repository's settings and the name of its branch.
	Fetches, ReadsHistory bool
}

// LoneReads is nil unless the line holds status reads, and nothing that would run or write what the agent chose.
func (f *Facts) LoneReads() *LoneReads {
	var reads LoneReads
	found := false
	for _, p := range f.Parts {
		if p.IsTail() || p.Idle() {
			continue
		}
		if p.call == nil || p.Carried || p.carried != nil || !reads.add(p.call) {
			return nil
		}
		found = found || p.StatusRead
	}
	if !found {
		return nil
	}
	return &reads
}

func (r *LoneReads) add(c *call) bool {
	if !detachedPrograms.has(c.program) || c.source.Writes != nil || c.source.Reads != nil || c.source.Dirs.Lost {
		return false
	}
	if wordSet("git gh").has(c.program) {
		r.GitFolders = append(r.GitFolders, c.source.Dirs.Known...)
	}
	if c.program != "git" {
		// A compose file can pull in other files, URLs and the environment.
		return c.StatusRead && c.operand(0) != "compose"
	}
	line, ok := options{"-P --no-pager --no-optional-locks", "-C"}.leading(c.args)
	if !ok || len(line.operands) == 0 {
		return false
	}
	sub, args := line.operands[0], line.operands[1:]
	if !c.StatusRead {
		r.ReadsHistory = r.ReadsHistory || sub != "remote" && !slices.Equal(line.operands, []string{"branch", "--show-current"})
		// git status and git diff are left out: they enter nested repositories, and obey their settings.
		return c.ReadOnly && (wordSet("branch remote rev-parse merge-base").has(sub) ||
			wordSet("log rev-list").has(sub) && historyOptions.accepts(args))
	}
	r.Fetches = r.Fetches || sub != "ls-remote"
	return c.Command.Globs == nil && r.addRemotes(sub, args)
}

// addRemotes leaves out git pull, which writes the work tree: a commit that the agent made up could bring any file.
func (r *LoneReads) addRemotes(sub string, args []string) bool {
	known, ok := map[string]options{"fetch": gitFetchOptions, "ls-remote": gitLsRemoteOptions}[sub]
	if ok {
		p, _ := known.parse(args)
		r.Remotes = append(r.Remotes, p.operands[:min(1, len(p.operands))]...)
	} else if sub == "remote" {
		r.Remotes = append(r.Remotes, slices.DeleteFunc(slices.Clone(args), isFlag)[1:]...)
	}
	return ok || sub == "remote"
}
