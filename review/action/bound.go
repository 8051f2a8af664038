package action

import (
	"slices"
	"strconv"
	"strings"
)

// The limits of an action's BoundFiles: their number, and the bytes of all their paths together.
const (
	MaxBoundFiles = 100
	MaxBoundBytes = 32 << 10
)

// StandardInput is the path of a file that is redirected to the command.
const StandardInput = "/dev/stdin"

// The states of a BoundFile. Only the first two bind.
const (
	// FileHashed is bound by its content.
	FileHashed = "hashed"
	// FileUnread was too large to read, or could not be read. It is bound by its size and the time of its last change.
	FileUnread = "unread"
	// FileExcluded was left out by whoever runs the command.
	FileExcluded = "excluded"
	// FileStream is a pipe, a socket or a device, which reading would use up.
	FileStream = "stream"
	// FileTooMany is a folder with too many files to go through.
	FileTooMany = "too_many"
)

// BoundFile is a file or folder of a command, as the agent's machine found it. Whoever runs the command looks again before it starts.
type BoundFile struct {
	// Path ends in a slash for a folder. It is empty for an entry that stands for all the files that the list has no room for.
	Path string `json:"path,omitempty"`
	// RealPath is set if Path leads through a symbolic link.
	RealPath string `json:"real_path,omitempty"`
	State    string `json:"state"`
	Size     int64  `json:"size,omitempty"`
	// Files counts those of a folder, or of an entry without a path.
	Files  int    `json:"files,omitempty"`
	SHA256 string `json:"sha256,omitempty"`
	// Secret says that the content could be guessed from the hash. Masking takes out the hash and the size.
	Secret bool `json:"secret,omitempty"`
}

// Binds reports whether a change to the file would be noticed.
func (f BoundFile) Binds() bool { return f.State == FileHashed || f.State == FileUnread }

// BindsFiles reports whether other content in some file makes another action.
func (a Action) BindsFiles() bool { return slices.ContainsFunc(a.BoundFiles, BoundFile.Binds) }

func checkBoundFiles(files []BoundFile, kind Kind) error {
	if len(files) > 0 && kind != Shell {
		return invalid("bound_files", "does not belong to an action of kind %s: leave it out, or use kind shell", kind)
	}
	if len(files) > MaxBoundFiles {
		return tooLarge("bound_files", len(files), MaxBoundFiles, "entries")
	}
	size := 0
	for i, f := range files {
		if problem := f.problem(); problem != "" {
			return invalid("bound_files", "has %s at position %d", problem, i+1)
		}
		size += len(f.Path) + len(f.RealPath)
	}
	if size > MaxBoundBytes {
		return tooLarge("bound_files", size, MaxBoundBytes, "bytes of paths")
	}
	return nil
}

func (f BoundFile) problem() string {
	isHash := len(f.SHA256) == 64 && strings.Trim(f.SHA256, "0123456789abcdef") == ""
	switch {
	case !FitsDisk(f.Path) && (f.Path != "" || f.Files == 0), f.RealPath != "" && !FitsDisk(f.RealPath):
		return "a path that is empty, over " + strconv.Itoa(maxNameBytes) + " bytes, not UTF-8 text or holds a NUL"
	case !slices.Contains([]string{FileHashed, FileUnread, FileExcluded, FileStream, FileTooMany}, f.State):
		return "a state other than hashed, unread, excluded, stream or too_many"
	case f.Size < 0 || f.Files < 0:
		return "a negative number"
	case !isHash && (f.SHA256 != "" || f.Binds() && !f.Secret):
		return "a sha256 that is not 64 hex digits in lower case"
	}
	return ""
}

// appendBoundFiles adds nothing for an action without any, whose identity is older than the field.
func appendBoundFiles(out []byte, files []BoundFile) []byte {
	for _, f := range files {
		out = appendText(out, "bound_file", f.Path, f.RealPath, f.State, strconv.FormatInt(f.Size, 10), strconv.Itoa(f.Files), f.SHA256, strconv.FormatBool(f.Secret))
	}
	return out
}

// boundTargets keeps what says which files are meant, and drops what says which version of them.
// Standard input has no name, so other content there is another target: `psql < a.sql` does not supersede `psql < b.sql`.
func boundTargets(files []BoundFile) []BoundFile {
	targets := slices.Clone(files)
	for i, f := range targets {
		if f.Path != StandardInput {
			targets[i] = BoundFile{Path: f.Path}
		}
	}
	return targets
}
