package place

import (
	"slices"
	"strings"
)

// Checkout returns the innermost checkout that the file lies beneath, or "". Beside those that are known,
// it takes each folder within one such as shop.worktrees for a checkout.
func (p Path) Checkout() string {
	starts := slices.Clone(p.checkouts)
	for i, name := range p.folded {
		if strings.HasSuffix(name, "worktrees") {
			starts = append(starts, i+2)
		}
	}
	depth := 0
	for _, start := range starts {
		if start < len(p.segments) {
			depth = max(depth, start)
		}
	}
	if depth == 0 {
		return ""
	}
	return "/" + strings.Join(p.segments[:depth], "/")
}

// IsTopFolder reports whether a resolved folder, by any of its spellings, is a home folder, the root, a drive,
// or lies right beneath one of the last two.
func IsTopFolder(resolved string) bool {
	folder := File(resolved, "", false)
	return slices.ContainsFunc(append(folder.Others, folder), func(p Path) bool {
		depth := len(p.folded)
		if depth > 0 && isDrive(p.folded[0]) {
			depth--
		}
		return depth <= 1 || len(p.folded) == p.belowHome
	})
}
