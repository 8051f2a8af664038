// Package bind ties a command's approval to its files. It runs on the agent's machine: it finds the files that
// a command names, hashes them, and later says which have changed. It starts no program, and decides nothing.
package bind

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/countersign-bot/countersign/review/action"
)

// Command is what would run, and what its caller says of its files.
type Command struct {
	// Line runs in Dir, which is absolute. Args are its words if no shell is involved, with bytes that a line can't carry.
	Line, Dir string
	Args      []string
	// Bind must be read whole, whatever their size. Exclude are left out, with all beneath them.
	Bind, Exclude []string
	// Stdin is bound if it is a file. Outputs are left out, since the caller writes to them as it waits.
	Stdin   *os.File
	Outputs []*os.File
	// Attached are the contents that people will see with their secrets masked.
	Attached [][]byte
	// ScriptsOnly leaves out all but the scripts that Line runs by their paths.
	ScriptsOnly bool
	// Quick reads little, for a command that the rules may allow whatever its files hold.
	Quick bool
}

// Snapshot is a command's files at one time.
type Snapshot struct {
	command Command
	listed  []action.BoundFile
	// files has each listed path, and each file in a listed folder, by its absolute name.
	files     map[string]version
	pastLimit bool
}

// version is how one path was found.
type version struct {
	shown    string
	required bool
	// content is what is bound. metadata changes whenever that does, and costs no reading.
	content, metadata string
}

// Change is a file that is no longer as a Snapshot has it.
type Change struct {
	Path string
	// How is "changed", "appeared" or "vanished".
	How string
}

// Take reads a command's files. It fails if one of Bind can't be read.
func Take(ctx context.Context, c Command) (*Snapshot, error) {
	l := look(ctx, c, true)
	return l.Snapshot, cmp.Or(ctx.Err(), l.err)
}

// Partial reports whether a look that is not Quick would read more.
func (s *Snapshot) Partial() bool { return s.command.Quick && s.pastLimit }

// Files lists the snapshot for an action. If there are too many, the last entry stands for the rest.
func (s *Snapshot) Files() []action.BoundFile {
	// Those that are not bound come first, so that the last entry does not hide them.
	var files []action.BoundFile
	for _, bound := range []bool{false, true} {
		files = append(files, slices.DeleteFunc(slices.Clone(s.listed), func(f action.BoundFile) bool { return f.Binds() != bound })...)
	}
	bytes := 0
	for i, f := range files {
		bytes += len(f.Path) + len(f.RealPath)
		full := i == action.MaxBoundFiles-1 && len(files) > action.MaxBoundFiles
		if full || bytes > action.MaxBoundBytes || !action.FitsDisk(f.Path) || !action.FitsDisk(cmp.Or(f.RealPath, f.Path)) {
			return append(files[:i:i], together(files[i:]))
		}
	}
	return files
}

// together is one entry for several files. It is bound as far as the weakest of them.
func together(files []action.BoundFile) action.BoundFile {
	all, hash := action.BoundFile{State: action.FileHashed}, sha256.New()
	for _, f := range files {
		_, _ = fmt.Fprintf(hash, "%q %q %s %s\n", f.Path, f.RealPath, f.State, f.SHA256)
		all.Files, all.Size, all.Secret = all.Files+max(f.Files, 1), all.Size+f.Size, all.Secret || f.Secret
		switch {
		case f.State == action.FileUnread && all.Binds():
			all.State = action.FileUnread
		case !f.Binds():
			all.State = action.FileTooMany
		}
	}
	all.SHA256 = fmt.Sprintf("%x", hash.Sum(nil))
	return all
}

// Changes reads the files again, and lists those that differ. One that was written to meanwhile counts as changed.
func (s *Snapshot) Changes(ctx context.Context) ([]Change, error) {
	now := look(ctx, s.command, true)
	changes := differences(s.files, now.files, func(v version) string { return v.content })
	if changes == nil {
		changes = now.touched(ctx)
	}
	return changes, ctx.Err()
}

// LikelyChanges is Changes that reads nothing unless some file's size, time or place has changed.
func (s *Snapshot) LikelyChanges(ctx context.Context) ([]Change, error) {
	if s.touched(ctx) == nil {
		return nil, ctx.Err()
	}
	return s.Changes(ctx)
}

// RequiredChanges is LikelyChanges for the files of Command.Bind alone.
func (s *Snapshot) RequiredChanges(ctx context.Context) ([]Change, error) {
	required := Snapshot{command: s.command, files: maps.Clone(s.files)}
	required.command.Line, required.command.Args, required.command.Stdin = "", nil, nil
	maps.DeleteFunc(required.files, func(_ string, v version) bool { return !v.required })
	return required.LikelyChanges(ctx)
}

func (s *Snapshot) touched(ctx context.Context) []Change {
	return differences(s.files, look(ctx, s.command, false).files, func(v version) string { return v.metadata })
}

// Unseen lists the files that an edited command line names, and the snapshot lacks.
func (s *Snapshot) Unseen(ctx context.Context, line string) []string {
	edited := s.command
	edited.Line, edited.Args = line, nil
	var unseen []string
	for _, change := range differences(s.files, look(ctx, edited, false).files, func(version) string { return "" }) {
		if change.How == appeared {
			unseen = append(unseen, change.Path)
		}
	}
	return unseen
}

const changed, appeared, vanished = "changed", "appeared", "vanished"

func differences(before, after map[string]version, by func(version) string) []Change {
	var changes []Change
	both := maps.Clone(after)
	maps.Copy(both, before)
	for _, path := range slices.Sorted(maps.Keys(both)) {
		was, had := before[path]
		is, has := after[path]
		change := Change{Path: both[path].shown, How: changed}
		switch {
		case !had:
			change.How = appeared
		case !has:
			change.How = vanished
		case by(was) == by(is):
			continue
		}
		changes = append(changes, change)
	}
	return changes
}
