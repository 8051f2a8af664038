package readguard

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/adapters/hook/realpath"
	"github.com/countersign-bot/countersign/review/policy/facts"
)

// gitLimit ends a git that waits on a pipe where it expects a file.
const gitLimit = 5 * time.Second

// inertGit switches off all that would run the project's files, or enter a repository inside it.
const inertGit = "GIT_CONFIG_PARAMETERS='core.hooksPath=/dev/null' 'core.fsmonitor=false' 'fetch.recurseSubmodules=false' " +
	"'submodule.recurse=false' 'maintenance.auto=false' 'gc.auto=0'"

// inertSetting matches the settings that start no program in a guarded read, and send it nowhere else.
var inertSetting = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(` +
		`(alias|branch|color|commit|diff|filter|gui|include|includeif|index|init|lfs|maintenance|merge|mergetool|pull|push|rebase|rerere|submodule|tag|user)\..*` +
		`|core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|eol|editor|excludesfile` +
		`|hookspath|fsmonitor|untrackedcache|sparsecheckout|sparsecheckoutcone|worktree)` +
		`|extensions\.(worktreeconfig|objectformat|partialclone|refstorage|relativeworktrees)|fetch\.(prune|prunetags|recursesubmodules)` +
		`|remote\.pushdefault|remote\..*\.(url|pushurl|fetch|push|prune|tagopt|promisor|partialclonefilter|gh-resolved|glab-resolved))$`)
})

// repository is a checkout. Its worktrees share common, and each has a gitDir and a top of its own.
type repository struct{ gitDir, common, top string }

// pinRepository returns the variables that hold git to the project's own repository, whatever appears on disk after this look.
func (m Machine) pinRepository(ctx context.Context, reads *facts.LoneReads) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, gitLimit)
	defer cancel()
	own := m.repositoryAt(ctx, m.Workspace)
	used := own
	if first := reads.GitFolders[0]; first != m.Workspace {
		used = m.repositoryAt(ctx, first)
	}
	for _, folder := range slices.Compact(slices.Clone(reads.GitFolders))[1:] {
		if m.repositoryAt(ctx, folder) != used {
			return nil, errors.New("it may run in more than one repository")
		}
	}
	_, missing := os.Lstat(filepath.Join(m.Workspace, ".git"))
	switch {
	case own == repository{} && missing == nil:
		return nil, errors.New("git could not say where the repository lies, which takes git 2.31 or later")
	case used.common != own.common:
		return nil, errors.New("it would run in another repository than the project's own")
	case used == repository{}:
		return []string{"GIT_DIR=" + os.DevNull}, ctx.Err()
	case m.AgentsRepository || m.agentWrites(own.common) && own.common != filepath.Join(realpath.Of(m.Workspace), ".git"),
		used.gitDir != used.common && filepath.Dir(used.gitDir) != filepath.Join(used.common, "worktrees"):
		return nil, errors.New("the agent may have made the repository, and chosen its remotes")
	}
	head, _ := m.git(ctx, used.top, used.pins(), "symbolic-ref", "HEAD") // It is empty on no branch.
	head = strings.TrimSpace(head)
	settings, err := m.checkSettings(ctx, used, head, reads.Remotes)
	if err != nil {
		return nil, err
	}
	switch {
	case !m.WritesGit && !slices.ContainsFunc(m.Writable, func(folder string) bool { return realpath.Contains(own.common, folder) }):
		err = errors.Join(checkLayout(own), checkLayout(used))
	case reads.Fetches:
		err = ErrFetchRace
	case reads.ReadsHistory:
		err = errors.New("it also reads git's history, which commands can change. Run that part as a command of its own")
	default:
		used, err = m.standIn(ctx, used, head, settings)
	}
	return append(used.pins(), inertGit), err
}

func (r repository) pins() []string {
	return []string{"GIT_DIR=" + r.gitDir, "GIT_COMMON_DIR=" + r.common, "GIT_WORK_TREE=" + r.top}
}

// repositoryAt is the zero repository where git finds none.
func (m Machine) repositoryAt(ctx context.Context, folder string) repository {
	output, err := m.git(ctx, folder, nil, "rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir", "--show-toplevel")
	if lines := strings.Split(output, "\n"); err == nil && len(lines) == 4 {
		return repository{gitDir: lines[0], common: lines[1], top: lines[2]}
	}
	return repository{}
}

// setting is a line of git's settings, with the file that it came from.
type setting struct{ file, key, value string }

func (m Machine) settings(ctx context.Context, folder string, variables []string) (all []setting, err error) {
	output, err := m.git(ctx, folder, variables, "config", "--list", "--show-origin", "-z")
	if err != nil {
		return nil, errors.New("git's settings can't be read")
	}
	for fields := strings.Split(output, "\x00"); len(fields) > 1; fields = fields[2:] {
		key, value, _ := strings.Cut(fields[1], "\n")
		all = append(all, setting{strings.TrimPrefix(fields[0], "file:"), key, value})
	}
	return all, nil
}

// checkSettings returns the repository's settings if the agent has no say in them. Hosts guard .git/config, but not what it includes.
func (m Machine) checkSettings(ctx context.Context, r repository, head string, named []string) ([]setting, error) {
	all, err := m.settings(ctx, r.top, r.pins())
	if err != nil {
		return nil, err
	}
	var remotes []string
	for _, s := range all {
		section, _, _ := strings.Cut(s.key, ".") // The rest may be a URL with a password.
		if !inertSetting().MatchString(s.key) && m.agentWrites(s.file) {
			return nil, fmt.Errorf("%s has a setting under [%s] that could steer git", s.file, section)
		}
		if (section == "include" || section == "includeif") && m.agentWrites(m.included(s)) {
			return nil, fmt.Errorf("%s includes a file that commands can change", s.file)
		}
		if _, local := localFolder(s.value); local && s.key == "branch."+strings.TrimPrefix(head, "refs/heads/")+".remote" {
			named = append(named, s.value) // Git goes there if the line names no remote.
		}
		if rest, ok := strings.CutPrefix(s.key, "remote."); ok && strings.HasSuffix(rest, ".url") {
			if folder, local := localFolder(s.value); local && m.agentWrites(folder) {
				return nil, errors.New("a remote lies in a folder that commands can change")
			}
			remotes = append(remotes, strings.TrimSuffix(rest, ".url"))
		}
	}
	if slices.ContainsFunc(named, func(name string) bool { return !slices.Contains(remotes, name) }) {
		return nil, errors.New("it, or its branch, names a remote that the repository does not have")
	}
	return all, nil
}

// included is the file that an include names.
func (m Machine) included(s setting) string {
	if rest, ok := strings.CutPrefix(s.value, "~/"); ok {
		return filepath.Join(m.Getenv("HOME"), rest)
	}
	if filepath.IsAbs(s.value) {
		return s.value
	}
	return filepath.Join(filepath.Dir(s.file), s.value)
}

// localFolder tells a path from a URL and from HOST:PATH, as git does.
func localFolder(remote string) (folder string, local bool) {
	if folder, ok := strings.CutPrefix(remote, "file://"); ok {
		return folder, true
	}
	before, _, colon := strings.Cut(remote, ":")
	return remote, !colon || strings.Contains(before, "/")
}

// checkLayout looks for links, through which a fetch would read or write elsewhere, and for settings outside git's config.
func checkLayout(r repository) error {
	for _, root := range slices.Compact([]string{r.common, r.gitDir}) {
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			name := strings.TrimPrefix(filepath.ToSlash(path), filepath.ToSlash(root)+"/")
			switch top, below, _ := strings.Cut(name, "/"); {
			case err != nil:
				return err
			case slices.Contains([]string{"hooks", "lfs", "modules", "rr-cache", "worktrees"}, name):
				return skip(entry) // A guarded read does not touch these.
			case entry.Type()&fs.ModeSymlink != 0:
				return fmt.Errorf("%s is a link", path)
			case below != "" && slices.Contains([]string{"remotes", "branches"}, top):
				return fmt.Errorf("%s could name another server", path)
			case top == "objects" && len(below) == 2:
				return skip(entry) // Git writes over no loose object.
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func skip(entry fs.DirEntry) error {
	if entry.IsDir() {
		return fs.SkipDir
	}
	return nil
}

// git runs a subcommand that only looks at settings, with the git that the guarded read will get.
func (m Machine) git(ctx context.Context, folder string, variables []string, args ...string) (string, error) {
	for _, bin := range m.searchPath() {
		program, err := exec.LookPath(filepath.Join(bin, "git"))
		if err != nil {
			continue
		}
		cmd := exec.CommandContext(ctx, program, args...)
		cmd.Dir, cmd.Env = folder, slices.Clone(variables)
		for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"} {
			if value := m.Getenv(name); value != "" {
				cmd.Env = append(cmd.Env, name+"="+value)
			}
		}
		cmd.Env = append(cmd.Env, "LC_ALL=C") // With no variable at all, it would inherit ours.
		output, err := cmd.Output()
		return string(output), err
	}
	return "", exec.ErrNotFound
}
