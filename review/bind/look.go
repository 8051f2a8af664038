package bind

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/policy/place"
)

// limits bound what a command pays for the files that it only names. Command.Bind has none.
type limits struct {
	maxBytes   int64
	maxEntries int
}

var (
	quickLimits = limits{maxBytes: 32 << 20, maxEntries: 2000}
	fullLimits  = limits{maxBytes: 4 << 30, maxEntries: 50_000}
)

// looker is one pass over a command's files.
type looker struct {
	*Snapshot
	limits
	ctx context.Context
	// reads is false for a pass that wants only metadata.
	reads    bool
	realDir  string
	excluded []string
	outputs  []fs.FileInfo
	// done has the paths that are listed already.
	done map[string]bool

	bytesRead, bytesSearched int64
	entries                  int
	// err is the first reason why a required file can't be bound.
	err error
}

// member is a file that is about to be bound.
type member struct {
	name
	info fs.FileInfo
	// realPath is set if the file is a link, or lies behind one.
	realPath string
	// open is set for standard input, of which only the part from offset is left to read.
	open   *os.File
	offset int64
}

func look(ctx context.Context, c Command, reads bool) *looker {
	l := &looker{Snapshot: &Snapshot{command: c, files: map[string]version{}}, limits: fullLimits, ctx: ctx, reads: reads, done: map[string]bool{}}
	if c.Quick {
		l.limits = quickLimits
	}
	l.realDir, _ = filepath.EvalSymlinks(c.Dir) // Without it, each path is shown with where it leads.
	for _, output := range c.Outputs {
		if info, err := output.Stat(); err == nil && info.Mode().IsRegular() {
			l.outputs = append(l.outputs, info)
		}
	}
	for _, path := range c.Exclude {
		excluded := c.name(c.Dir, path)
		l.excluded = append(l.excluded, excluded.path)
		l.done[excluded.path], l.listed = true, append(l.listed, action.BoundFile{Path: excluded.shown, State: action.FileExcluded})
	}
	for _, n := range namesOf(c) {
		switch {
		case n.required && slices.Contains(l.excluded, n.path):
			l.refuse(n, errors.New("it is also left out: ask for only one of the two"))
		case !l.done[n.path] && (n.required || !l.excludes("/", n.path)):
			l.bind(n)
		}
	}
	l.standardInput()
	return l
}

// excludes reports whether a path is left out, by a name that lies in root. One that leaves that folder again by ".." is not.
func (l *looker) excludes(root, path string) bool {
	within := func(folder, path string) bool { return folder == "/" || place.Within(folder, path) }
	return slices.ContainsFunc(l.excluded, func(excluded string) bool {
		return within(root, excluded) && within(excluded, path) && !climbs(strings.TrimPrefix(path, excluded))
	})
}

func (l *looker) isOutput(info fs.FileInfo) bool {
	return slices.ContainsFunc(l.outputs, func(output fs.FileInfo) bool { return os.SameFile(output, info) })
}

func (l *looker) refuse(n name, why error) {
	if pathErr, ok := errors.AsType[*fs.PathError](why); ok {
		why = pathErr.Err
	}
	if n.required && l.err == nil {
		l.err = fmt.Errorf("%s can't be bound: %w", n.shown, why)
	}
}

// note keeps the first version of a path that comes up twice. Required files come first.
func (l *looker) note(n name, content, metadata string) {
	if _, noted := l.files[n.path]; !noted {
		l.files[n.path] = version{shown: n.shown, required: n.required, content: content, metadata: metadata}
	}
}

func (l *looker) unbound(n name, state string) {
	if !l.done[n.path] {
		l.done[n.path], l.listed = true, append(l.listed, action.BoundFile{Path: n.shown, State: state})
		l.note(n, state, state)
	}
}

func (l *looker) bind(n name) {
	info, err := os.Stat(n.path)
	if err != nil {
		l.refuse(n, err)
		return
	}
	m := member{name: n, info: info}
	end, _ := filepath.EvalSymlinks(n.path) // A pipe has none.
	if shown := shownFrom(l.realDir, end); end != n.path && shown != n.shown {
		m.realPath = shown
	}
	switch {
	case !n.required && (info.IsDir() && !n.folder || isStandardStream(n.path)):
	case isLive(n.path) || isLive(end) || !info.IsDir() && !info.Mode().IsRegular():
		l.refuse(n, errors.New("it is a pipe or a device: save its content to a file, and bind that"))
		l.unbound(n, action.FileStream)
	case info.IsDir():
		l.folder(m)
	case l.isOutput(info):
		l.refuse(n, errors.New("this command's own output goes to it: send that elsewhere"))
		l.unbound(n, action.FileExcluded)
	default:
		l.done[n.path], l.listed = true, append(l.listed, l.file(m, l.affords(n, info.Size())))
	}
}

// isLive reports whether a path lies where files are made up as they are read. Reading one may block, or use it up.
func isLive(path string) bool {
	return place.Within("/proc", path) || place.Within("/sys", path) || place.Within("/dev", path) && !place.Within("/dev/shm", path)
}

func isStandardStream(path string) bool {
	return slices.Contains([]string{"/dev/null", action.StandardInput, "/dev/stdout", "/dev/stderr"}, path)
}

// affords takes size from what is left to read, if that is enough.
func (l *looker) affords(n name, size int64) bool {
	if n.required {
		return true
	}
	if l.bytesRead+size > l.maxBytes {
		l.pastLimit = true
		return false
	}
	l.bytesRead += size
	return true
}

// standardInput binds what is left to read of a file that is redirected to the command.
func (l *looker) standardInput() {
	stdin := l.command.Stdin
	if stdin == nil || slices.Contains(l.excluded, action.StandardInput) {
		return
	}
	info, err := stdin.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return
	}
	if offset, err := stdin.Seek(0, io.SeekCurrent); err == nil && offset < info.Size() {
		m := member{name: name{path: action.StandardInput, shown: action.StandardInput}, info: info, open: stdin, offset: offset}
		l.listed = append(l.listed, l.file(m, l.affords(m.name, info.Size()-offset)))
	}
}

// file notes one file's version, by its content if it may and can be read.
func (l *looker) file(m member, read bool) action.BoundFile {
	metadata := fmt.Sprintf("%q %d %d %s", m.realPath, m.offset, m.info.Size(), stamp(m.info))
	f := action.BoundFile{Path: m.shown, RealPath: m.realPath, State: action.FileUnread, Size: m.info.Size() - m.offset, SHA256: hashOf([]byte(metadata))}
	if read && l.reads {
		if hash, secret, err := l.read(m); err != nil {
			l.refuse(m.name, err)
		} else {
			f.State, f.SHA256, f.Secret = action.FileHashed, hash, secret
		}
	}
	l.note(m.name, f.SHA256+f.RealPath, metadata)
	return f
}
