package place

import (
	"slices"
	"strings"
)

// maxNested bounds the worktrees within worktrees that are told from their names.
const maxNested = 8

// InCheckouts returns the path, knowing that these resolved folders are each the top of a checkout.
// A deny or ask rule that starts at the workspace starts there too.
func (p Path) InCheckouts(folders []string) Path {
	p.checkouts = slices.Clip(p.checkouts)
	for _, folder := range folders {
		if start := strings.Count(folder, "/"); Within(folder, p.Text) && !slices.Contains(p.checkouts, start) {
			p.checkouts = append(p.checkouts, start)
		}
	}
	return p
}

// worktreeStarts finds the checkouts within a workspace that their names give away, as in
// .worktrees/NAME and .claude/worktrees/NAME.
func worktreeStarts(folded []string, belowWorkspace int) []int {
	var starts []int
	for i := max(belowWorkspace, 0); i+1 < len(folded) && len(starts) < maxNested; i++ {
		name := folded[i]
		if name == ".worktrees" || name == ".worktree" || name == ".trees" ||
			name == "worktrees" && (i == belowWorkspace || i > 0 && folded[i-1][0] == '.') {
			starts = append(starts, i+2)
		}
	}
	return starts
}

// touchesInCheckout is Touches for a pattern that starts at the workspace.
func (p *Pattern) touchesInCheckout(name *Path) Match {
	match := No
	switch {
	case name.belowWorkspace >= 0:
		match = touch(p.folded, name, name.belowWorkspace, false)
		if at := p.hiddenFolderAround(name); at >= 0 {
			match = max(match, touch(p.folded, name, at, false))
		}
	case !name.another:
		match = touch(p.folded, name, 0, true)
	}
	for _, start := range name.checkouts {
		match = max(match, touch(p.folded, name, start, false))
	}
	return match
}

// hiddenFolderAround finds the pattern's first folder in the workspace's own path, for an agent that
// started in .github, say. A plain name such as src or app could be the project's own, or lie above it.
func (p *Pattern) hiddenFolderAround(name *Path) int {
	if len(p.folded) == 0 || p.folded[0].text[0] != '.' {
		return -1
	}
	at := slices.Index(name.folded[:name.belowWorkspace], p.folded[0].text)
	if at < 0 || at == name.belowHome || worktreeStarts(name.folded[:name.belowWorkspace], at) != nil {
		return -1
	}
	return at
}
