// Package readguard readies a status read to run outside the sandbox with nobody asked. The agent can write
// files, so none of those may choose the program that runs, its settings, or where it writes.
package readguard

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/countersign-bot/countersign/adapters/hook/realpath"
	"github.com/countersign-bot/countersign/review/policy/facts"
)

const (
	start = "export PATH="
	end   = " # Countersign guards this read\n"
)

// settingsVariables move settings that can name a program to run.
var settingsVariables = []string{
	"KUBECONFIG", "KUBERC", "DOCKER_CONFIG", "GH_CONFIG_DIR", "GLAB_CONFIG_DIR", "HELM_PLUGINS", "CONTAINERS_CONF", "NERDCTL_TOML",
	"GIT_EXEC_PATH", "GIT_SSH", "GIT_ASKPASS", "SSH_ASKPASS", "AWS_CONFIG_FILE", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "XDG_CONFIG_HOME",
}

// homeSettings are where those settings lie otherwise. They may be links into a repository of dotfiles.
var homeSettings = []string{
	".gitconfig", ".config/git/config", ".ssh/config", ".config/gh/config.yml", ".docker/config.json", ".docker/cli-plugins",
	".kube/config", ".kube/kuberc", ".aws/config", ".config/containers/containers.conf", ".config/nerdctl/nerdctl.toml", ".local/share/helm/plugins",
}

// ErrFetchRace is why a fetch can't be guarded. No look at .git helps, since a command in the background can add a link afterwards.
var ErrFetchRace = errors.New("commands can write in .git, and so choose which files a fetch overwrites")

// Machine is where a read would run.
type Machine struct {
	Workspace string
	// Writable are the real paths of the folders in which the agent can write, the workspace among them.
	Writable []string
	// AgentsRepository says that the agent may have made the workspace's .git, and so have chosen its remotes.
	AgentsRepository bool
	// WritesGit says that the sandbox lets commands write in .git, but for its settings.
	WritesGit bool
	// Private is a folder for our own files. It can't be a closed one, since Codex hides those even from a command that has left.
	Private string
	Getenv  func(string) string
}

// Prefix returns a line of shell to put before the reads, or says why they have to stay inside.
func Prefix(ctx context.Context, reads *facts.LoneReads, m Machine) (string, error) {
	for _, name := range settingsVariables {
		if slices.ContainsFunc(filepath.SplitList(m.Getenv(name)), m.agentWrites) {
			return "", fmt.Errorf("%s names a file that commands can change", name)
		}
	}
	for _, name := range homeSettings {
		if m.agentWrites(filepath.Join(m.Getenv("HOME"), name)) {
			return "", fmt.Errorf("commands can change ~/%s", name)
		}
	}
	variables := []string{"PATH=" + strings.Join(m.searchPath(), string(filepath.ListSeparator)), "PAGER=cat", "GH_PAGER=cat", "GIT_PAGER=cat"}
	if len(reads.GitFolders) > 0 {
		pins, err := m.pinRepository(ctx, reads)
		if err != nil {
			return "", err
		}
		variables = append(variables, pins...)
	}
	line := "export"
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		quoted, err := syntax.Quote(value, syntax.LangPOSIX)
		if err != nil {
			return "", fmt.Errorf("%s can't be written in a shell command", name)
		}
		line += " " + name + "=" + quoted
	}
	return line + end, nil
}

// Strip takes a Prefix off a command.
func Strip(command string) string {
	if _, rest, found := strings.Cut(command, end); found && strings.HasPrefix(command, start) {
		return rest
	}
	return command
}

// searchPath is PATH without the folders in which the agent could put a program. An empty one would mean the current folder.
func (m Machine) searchPath() []string {
	folders := slices.DeleteFunc(filepath.SplitList(m.Getenv("PATH")), m.agentWrites)
	if len(folders) == 0 {
		return []string{"/usr/bin", "/bin"}
	}
	return folders
}

// agentWrites takes a relative path for one in the workspace. It goes by both names of a link, since the agent may own either.
func (m Machine) agentWrites(path string) bool {
	if !filepath.IsAbs(path) {
		return true
	}
	for path = filepath.Clean(path); path != filepath.Dir(path); path = filepath.Dir(path) {
		resolved := realpath.Of(path)
		if slices.ContainsFunc(m.Writable, func(folder string) bool { return realpath.Contains(folder, resolved) }) {
			return true
		}
	}
	return false
}
