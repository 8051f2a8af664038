package survey

import (
	"path"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/place"
)

const maxSniffed = 1 << 20

var (
	// installedFolders hold what anyone can download, or git's own files.
	installedFolders = []string{"node_modules", "bower_components", "site-packages", "dist-packages", ".git"}
	// sampleFolders hold keys that were made for a test, or came with a library.
	sampleFolders = []string{
		"testdata", "test-data", "test_data", "fixtures", "__fixtures__", "testfixtures", "test", "tests", "__tests__", "spec", "vendor", "third_party",
	}
	keyEndings = []string{".pem", ".key", ".p12", ".pfx", ".jks", ".keystore", ".ppk", ".tfstate", ".tfvars"}
)

func isInstalled(folder string) bool { return slices.Contains(installedFolders, folder) }

// isNoSecret reports whether a file with a private name is one of those that everyday projects
// are full of. It excuses only a search that passes through it, never a command that names it.
func (s *surveyor) isNoSecret(name, root, file string) bool {
	if isFolder(file) || holdsNoSecret(path.Base(name), file) {
		return true
	}
	if path.Base(name) != path.Base(file) || path.Base(path.Dir(name)) != path.Base(path.Dir(file)) {
		return false // It is private by a link from elsewhere.
	}
	// The folders above the project say nothing of it: it may itself be called test.
	project, whole := s.realWorkspace, below(s.realWorkspace, file)
	if !place.Within(project, file) {
		project = s.real(root)
	}
	inSamples := place.Within(project, file) && hasFolder(below(project, file), sampleFolders)
	return hasFolder(whole, installedFolders) || strings.Contains(whole, "/pkg/mod/") || inSamples && slices.Contains(keyEndings, path.Ext(file))
}

func hasFolder(file string, names []string) bool {
	return slices.ContainsFunc(strings.Split(path.Dir(file), "/"), func(name string) bool { return slices.Contains(names, name) })
}

// holdsNoSecret looks into the kinds of file that are public as often as not.
func holdsNoSecret(name, file string) bool {
	if name != ".npmrc" && name != ".envrc" && path.Ext(name) != ".pem" {
		return false
	}
	text, ok := readFile(file, maxSniffed)
	lower := strings.ToLower(text)
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(lower, word) })
	}
	switch {
	case !ok:
		return false
	case name == ".npmrc":
		return !has("auth", "password", "token", "secret", "key") && !slices.ContainsFunc(strings.Fields(text), hasLogin)
	case name == ".envrc":
		return !has("=")
	}
	return has("begin certificate", "begin public key") && !has("private")
}

func hasLogin(word string) bool {
	_, address, _ := strings.Cut(word, "://")
	return strings.Contains(address, "@")
}
