package bind

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/countersign-bot/countersign/review/action"
)

// folder binds the names and contents of all the files beneath a folder, as one entry.
func (l *looker) folder(root member) {
	root.shown = strings.TrimSuffix(root.shown, "/") + "/"
	w := walk{looker: l, root: root.path, entered: map[string]bool{}}
	if w.enter(root.name); !root.required && l.entries > l.maxEntries {
		l.pastLimit = true
		l.unbound(root.name, action.FileTooMany)
		return
	}
	read := l.affords(root.name, w.size)
	var files []action.BoundFile
	for _, m := range w.members {
		f := l.file(m, read && m.info.Mode().IsRegular())
		f.Path = strings.TrimPrefix(m.path, root.path)
		files = append(files, f)
	}
	all := together(files)
	all.Path, all.RealPath = root.shown, root.realPath
	l.done[root.path], l.listed = true, append(l.listed, all)
	l.note(root.name, root.realPath, root.realPath)
}

// walk gathers the files of one folder. It follows links, and passes over .git, which git writes to even as it reads.
type walk struct {
	*looker
	root    string
	entered map[string]bool
	members []member
	size    int64
}

func (w *walk) enter(folder name) {
	entries, err := os.ReadDir(folder.path)
	if err != nil {
		w.refuse(folder, err)
		if info, err := os.Stat(folder.path); err == nil {
			w.members = append(w.members, member{name: folder, info: info})
		}
	}
	for _, entry := range entries {
		if !folder.required {
			w.entries++
		}
		if w.ctx.Err() != nil || !folder.required && w.entries > w.maxEntries {
			return
		}
		n := w.command.name(folder.path, entry.Name())
		if n.required = folder.required; entry.Name() != ".git" && !w.excludes(w.root, n.path) {
			w.visit(n, entry.Type() == fs.ModeSymlink)
		}
	}
}

func (w *walk) visit(n name, linked bool) {
	m, end := member{name: n}, n.path
	if linked {
		end, _ = filepath.EvalSymlinks(n.path) // A link that leads nowhere is no file.
		m.realPath = shownFrom(w.realDir, end)
	}
	var err error
	switch m.info, err = os.Stat(n.path); {
	case err != nil:
	case isLive(end) || !m.info.IsDir() && !m.info.Mode().IsRegular():
		w.unbound(n, action.FileStream)
	case w.isOutput(m.info):
		w.unbound(n, action.FileExcluded)
	case !m.info.IsDir():
		w.members, w.size = append(w.members, m), w.size+m.info.Size()
	case !w.entered[cmp.Or(m.realPath, n.path)]:
		w.entered[cmp.Or(m.realPath, n.path)] = true
		w.enter(n)
	}
}
