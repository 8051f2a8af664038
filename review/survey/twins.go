package survey

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/countersign-bot/countersign/review/policy/place"
)

// A file does not know the links that point to it, so we look for them where the patterns are.
// These bound how many entries that takes beneath one pattern's "**", and beneath all together.
const (
	guardedReach = 1000
	privateReach = 100
	totalReach   = 20_000
)

// configFolders are the variables that move a folder of settings out of its usual place.
var configFolders = [...]struct{ variable, usual string }{
	{"XDG_CONFIG_HOME", "~/.config"}, {"CLAUDE_CONFIG_DIR", "~/.claude"}, {"CODEX_HOME", "~/.codex"}, {"GEMINI_CLI_HOME", "~"},
	{"CURSOR_CONFIG_DIR", "~/.cursor"}, {"GH_CONFIG_DIR", "~/.config/gh"}, {"CLOUDSDK_CONFIG", "~/.config/gcloud"}, {"DOCKER_CONFIG", "~/.docker"},
	{"GNUPGHOME", "~/.gnupg"}, {"AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"}, {"KUBECONFIG", "~/.kube/config"}, {"ZDOTDIR", "~"},
}

// twins are the watched names of files that really lie elsewhere.
type twins struct {
	// byReal has its keys in lower case, as many disks ignore it.
	byReal map[string][]string
	// watched are the names that the patterns were found to hold for, which hard links may share.
	watched []string
	shared  []sharedFile
	checked bool
	reach   int
}

type sharedFile struct {
	name string
	info fs.FileInfo
}

func (t *twins) add(name, end string) {
	if key := strings.ToLower(end); name != end && !slices.Contains(t.byReal[key], name) {
		t.byReal[key] = append(t.byReal[key], name)
	}
}

func (s *surveyor) findTwins() {
	s.twins = twins{byReal: map[string][]string{}, reach: totalReach}
	s.twins.add(anyHome, s.realHome)
	homes := []folder{{anyHome, s.realHome}}
	for _, config := range configFolders {
		if at := place.Resolve("", s.getenv(config.variable)); path.IsAbs(at) {
			s.twins.add(place.Resolve("", config.usual), s.real(at))
			homes = append(homes, folder{place.Resolve("", config.usual), s.real(at)})
		}
	}
	var projects []folder
	if s.workspace != "" {
		s.twins.add(s.workspace, s.realWorkspace)
		projects = []folder{{s.workspace, s.realWorkspace}}
		if c := s.checkoutAround(s.realWorkspace); c != nil && c.top != s.realWorkspace {
			projects = append(projects, folder{c.top, c.top})
		}
	}
	for _, g := range s.watch.guarded {
		s.seekPattern(g.Pattern, homes, projects, guardedReach)
	}
	for _, p := range s.watch.private {
		// Not ~/Library or ~/Documents, where macOS would ask the user for permission.
		if _, segments := p.Segments(); segments[0][0] == '.' || segments[0] == "**" {
			s.seekPattern(p, homes, projects, privateReach)
		}
	}
	for _, p := range s.watch.startup {
		if _, segments := p.Segments(); segments[0] == "**" {
			s.seekPattern(p, homes, projects, 0)
		}
	}
	// Some files are private by their name alone.
	for _, project := range projects {
		s.seek(project, []string{"*"}, 0)
	}
}

// folder is a folder or a file, by the name that it was reached under and by its real one.
type folder struct{ name, real string }

func (s *surveyor) seekPattern(p place.Pattern, homes, projects []folder, reach int) {
	start, segments := p.Segments()
	switch {
	case start == place.AtRoot && len(segments) > 1 && segments[0] == "**":
		segments = segments[1:]
	case start == place.AtRoot:
		homes, projects = nil, []folder{{"/", "/"}}
	case start == place.AtHome:
		projects = nil
	default:
		homes = nil
	}
	for _, home := range homes {
		// A moved folder stands for the first segments of the pattern.
		if below := strings.Split(home.name[len(anyHome):], "/")[1:]; len(below) <= len(segments) && slices.Equal(below, segments[:len(below)]) {
			s.seek(home, segments[len(below):], reach)
		}
	}
	for _, project := range projects {
		s.seek(project, segments, reach)
	}
}

// seek notes the links on the way from a folder to all that the segments match.
func (s *surveyor) seek(at folder, segments []string, reach int) {
	switch {
	case len(segments) == 0:
		if at.real != moved(at.name, anyHome, s.realHome) && at.real != moved(at.name, s.workspace, s.realWorkspace) {
			s.twins.add(at.name, at.real)
		}
		s.twins.watched = append(s.twins.watched, at.name)
	case segments[0] == "**":
		s.seekBeneath(at, reach)
	case !strings.ContainsAny(segments[0], `*?[{\`):
		if next := s.step(at, segments[0]); len(segments) == 1 || isFolder(next.real) {
			s.seek(next, segments[1:], reach)
		}
	default:
		for _, entry := range s.listOnce(at.real) {
			if doublestar.MatchUnvalidated(segments[0], entry.Name()) && s.spend(1) {
				s.seek(s.step(at, entry.Name()), segments[1:], reach)
			}
		}
	}
}

func (s *surveyor) seekBeneath(top folder, reach int) {
	s.seek(top, nil, 0)
	for queue := []folder{top}; len(queue) > 0 && min(reach, s.twins.reach) > 0; queue = queue[1:] {
		entries := s.listOnce(queue[0].real)
		reach, s.twins.reach = reach-len(entries), s.twins.reach-len(entries)
		for _, entry := range entries {
			next := folder{child(queue[0].name, entry.Name()), child(queue[0].real, entry.Name())}
			if isLink(entry) {
				next = s.step(queue[0], entry.Name())
			}
			if entry.IsDir() {
				queue = append(queue, next)
			} else {
				s.twins.watched = append(s.twins.watched, next.name)
			}
		}
	}
}

func (s *surveyor) step(at folder, name string) folder {
	next := folder{child(at.name, name), child(at.real, name)}
	if s.readLink(next.real) != "" {
		next.real = s.real(next.real)
		s.twins.add(next.name, next.real)
	}
	return next
}

// namesOf returns the names of the file at the real path end, given those that it passed under on the way.
func (s *surveyor) namesOf(end string, passed []string) []string {
	names := []string{s.respelled(end), end}
	for _, name := range append([]string{end}, passed...) {
		names = append(names, name)
		for above := name; above != "/"; above = path.Dir(above) {
			for _, twin := range s.twins.byReal[strings.ToLower(above)] {
				names = append(names, twin+name[len(above):])
			}
		}
	}
	if info, err := os.Lstat(native(end)); err == nil && info.Mode().IsRegular() && mayHaveHardLinks(info) {
		for _, shared := range s.sharedFiles() {
			if os.SameFile(info, shared.info) {
				names = append(names, shared.name)
			}
		}
	}
	var distinct []string
	for _, name := range names {
		if !slices.Contains(distinct, name) {
			distinct = append(distinct, name)
		}
	}
	return distinct
}

// sharedFiles returns the watched files that have a second name by a hard link.
func (s *surveyor) sharedFiles() []sharedFile {
	if t := &s.twins; !t.checked {
		t.checked = true
		for _, name := range t.watched {
			info, err := os.Stat(native(s.outOfHome(name)))
			if err == nil && info.Mode().IsRegular() && mayHaveHardLinks(info) && s.watchers(name, true, false) != nil {
				t.shared = append(t.shared, sharedFile{name, info})
			}
		}
	}
	return s.twins.shared
}

// twinsBeneath returns the watched names that lead to a real folder, or into it.
func (s *surveyor) twinsBeneath(top string) []string {
	var found []string
	for _, end := range slices.Sorted(maps.Keys(s.twins.byReal)) {
		if place.Within(strings.ToLower(top), end) {
			found = append(found, s.twins.byReal[end]...)
		}
	}
	return found
}
