package history

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/countersign-bot/countersign/adapters/hook"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// compressed ends the name of a rollout that Codex has packed away.
const compressed = ".zst"

// File is one file to read. Size is 0 for a pipe.
type File struct {
	Path string
	Size int64
}

// OwnFolders lists where the hosts keep this user's transcripts, whether or not those folders exist.
func OwnFolders(getenv func(string) string, home string) []string {
	in := func(host, name string) string {
		return filepath.Join(hook.HostNamed(host).Setup.UserFolder(getenv, home), name)
	}
	return []string{in(hook.ClaudeCode, "projects"), in(hook.Codex, "sessions"), in(hook.Codex, "archived_sessions")}
}

// Find lists the files that paths name, and the JSON-lines files at any depth of those that are folders.
func Find(paths []string) ([]File, error) {
	var files []File
	for _, path := range paths {
		if path == Stdin {
			files = append(files, File{Path: path})
			continue
		}
		info, err := os.Stat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil, fmt.Errorf("%s does not exist. Name a transcript, a file of actions, or a folder of those", path)
		case err != nil:
			return nil, err
		case info.IsDir():
			files = append(files, filesIn(path)...)
		default:
			files = append(files, File{filepath.Clean(path), info.Size()})
		}
	}
	// A session comes before its subagents, whose transcripts don't say where it started.
	slices.SortFunc(files, func(a, b File) int { return cmp.Or(a.depth()-b.depth(), cmp.Compare(a.Path, b.Path)) })
	return slices.Compact(files), nil
}

func (f File) depth() int {
	if strings.HasPrefix(filepath.Base(f.Path), "agent-") {
		return 1
	}
	return 0
}

// filesIn also lists what it can't look into, so that reading it fails and is reported.
func filesIn(folder string) (files []File) {
	_ = fs.WalkDir(os.DirFS(folder), ".", func(name string, _ fs.DirEntry, err error) error {
		path := filepath.Join(folder, name)
		if err == nil && !slices.Contains([]string{".jsonl", ".ndjson"}, filepath.Ext(strings.TrimSuffix(strings.ToLower(name), compressed))) {
			return nil
		}
		if info, statErr := os.Stat(path); err != nil || statErr != nil {
			files = append(files, File{Path: path})
		} else if info.Mode().IsRegular() {
			files = append(files, File{path, info.Size()})
		}
		return nil
	})
	return files
}

// withText hands over the file's text, unpacked and decoded as its byte order mark says. Its bytes also go to progress.
func (f File) withText(progress io.Writer, use func(io.Reader) error) error {
	file := os.Stdin
	if f.Path != Stdin {
		var err error
		if file, err = os.Open(f.Path); err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
	}
	source := io.TeeReader(file, progress)
	if strings.HasSuffix(f.Path, compressed) {
		unpacked, err := zstd.NewReader(source, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return err
		}
		defer unpacked.Close()
		source = unpacked
	}
	return use(transform.NewReader(source, unicode.BOMOverride(transform.Nop)))
}
