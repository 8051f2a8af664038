package survey

import (
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/countersign-bot/countersign/review/policy/place"
)

const maxGitFile = 1 << 20

// checkout is a working tree of git.
type checkout struct {
	top string
	// own is its folder of git's files, and common the one that it shares with its worktrees.
	own, common string
	// tracked is readIndex, done once for all of a survey's walks.
	tracked func() ([]trackedFile, bool)
}

// checkoutAround returns the innermost checkout that holds a folder, or nil.
func (s *surveyor) checkoutAround(folder string) *checkout {
	c, known := s.checkouts[folder]
	switch {
	case known:
		return c
	case isRepository(child(folder, ".git")):
		c = &checkout{top: folder, own: child(folder, ".git")}
		if pointer, ok := readFile(c.own, maxGitFile); ok {
			c.own = place.Resolve(s.real(folder), strings.TrimSpace(strings.TrimPrefix(pointer, "gitdir:")))
		}
		shared, _ := readFile(child(c.own, "commondir"), maxGitFile)
		c.common = place.Resolve(c.own, strings.TrimSpace(shared))
		c.tracked = sync.OnceValues(c.readIndex)
	case folder != "/":
		c = s.checkoutAround(path.Dir(folder))
	}
	s.checkouts[folder] = c
	return c
}

// isRepository takes a folder of git's files, or a file that points to one. Git passes over an empty .git, such as sandboxes leave.
func isRepository(dotGit string) bool {
	info, err := os.Stat(native(dotGit))
	return err == nil && (!info.IsDir() || exists(child(dotGit, "HEAD")))
}

// checkoutsOf returns the folders, other than the workspace, at which a rule's path starts for this file.
func (s *surveyor) checkoutsOf(name string) []string {
	if !s.watch.relative {
		return nil
	}
	var tops []string
	for c := s.checkoutAround(s.outOfHome(name)); c != nil && c.top != "/"; c = s.checkoutAround(path.Dir(c.top)) {
		// A home folder under git holds dotfiles, not the projects beneath it.
		if c.top != s.workspace && c.top != s.home && c.top != s.realHome {
			if tops = append(tops, c.top); place.Within(anyHome, name) {
				tops[len(tops)-1] = moved(c.top, s.home, anyHome)
			}
		}
		// A worktree is the project anew, wherever it lies. Any other checkout is also a part of the one around it.
		if c.common != c.own || c.top == s.workspace && c.own == child(c.top, ".git") {
			break
		}
	}
	return tops
}

func (s *surveyor) reportCheckouts(name string) {
	for _, top := range s.checkoutsOf(name) {
		if top = written(top); !slices.Contains(s.disk.Checkouts, top) && s.makeRoom(len(s.disk.Checkouts), top) {
			s.disk.Checkouts = append(s.disk.Checkouts, top)
		}
	}
}
