package survey

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/countersign-bot/countersign/review/policy/place"
)

// maxLinks is more than any system follows in one path.
const maxLinks = 64

// anyHome is what place.Resolve makes of "~".
var anyHome = place.Resolve("", "~")

// native returns a path as this system takes it.
func native(name string) string {
	if runtime.GOOS != "windows" {
		return name
	}
	drive, rest, _ := strings.Cut(name[1:], "/")
	if drive = strings.TrimSuffix(drive, ":"); len(drive) == 1 { // /C:/x, or /c/x in Git Bash
		name = drive + ":/" + rest
	}
	return filepath.FromSlash(name)
}

// outOfHome fills in the stand-ins for the home folder and for $TMPDIR.
func (s *surveyor) outOfHome(name string) string {
	if !place.Within(place.Temporary, name) {
		return moved(name, anyHome, s.home)
	}
	folder := place.Resolve("", s.getenv("TMPDIR"))
	if path.IsAbs(folder) {
		return moved(name, place.Temporary, folder)
	}
	return moved(name, place.Temporary, "/tmp")
}

// moved returns name as it would be if the folder from, in which it may lie, were to.
func moved(name, from, to string) string {
	if !place.Within(from, name) {
		return name
	}
	return to + name[len(from):]
}

// respelled writes a real path under the workspace or the home folder, which may lie behind a link themselves.
func (s *surveyor) respelled(end string) string {
	if place.Within(s.realWorkspace, end) {
		return moved(end, s.realWorkspace, s.workspace)
	}
	return moved(end, s.realHome, s.home)
}

func (s *surveyor) real(name string) string {
	end, _ := s.follow(name)
	return end
}

// follow resolves a path as the system does, though its end need not exist. It also returns what
// the file is called at each link on the way.
func (s *surveyor) follow(name string) (end string, passed []string) {
	end, rest := "/", strings.Split(s.outOfHome(name), "/")
	for len(rest) > 0 {
		next := path.Join(end, rest[0])
		rest = rest[1:]
		target := s.readLink(next)
		if target == "" || len(passed) == maxLinks {
			end = next
			continue
		}
		passed = append(passed, path.Join(next, strings.Join(rest, "/")))
		if path.IsAbs(target) {
			end = "/"
		}
		rest = slices.Concat(strings.Split(target, "/"), rest)
	}
	return end, passed
}

// readLink returns "" for anything but a link.
func (s *surveyor) readLink(name string) string {
	target, known := s.links[name]
	if known || isPerProcess(name) {
		return target
	}
	if target, _ = os.Readlink(native(name)); filepath.VolumeName(target) != "" {
		target = place.Resolve("", target)
	}
	s.links[name] = filepath.ToSlash(target)
	return s.links[name]
}

// isPerProcess reports whether a path would mean something else to the agent's command than to us.
func isPerProcess(name string) bool {
	return place.Within("/proc", name) || place.Within("/dev/fd", name) || strings.HasPrefix(name, "/dev/std")
}

// list returns a real folder's entries, sorted. What we may not read, the agent may not either.
func (s *surveyor) list(folder string) []fs.DirEntry {
	if isPerProcess(folder) {
		return nil
	}
	entries, err := os.ReadDir(native(folder))
	absent := func(target error) bool { return errors.Is(err, target) }
	if err != nil && !slices.ContainsFunc([]error{fs.ErrNotExist, fs.ErrPermission, syscall.ENOTDIR, syscall.ELOOP}, absent) &&
		isFolder(path.Dir(folder)) && len(path.Base(folder)) < 256 {
		s.disk.Unfinished = true
	}
	return entries
}

// listOnce is list for the folders that many patterns start in.
func (s *surveyor) listOnce(folder string) []fs.DirEntry {
	entries, known := s.listings[folder]
	if !known {
		entries = s.list(folder)
		s.listings[folder] = entries
	}
	return entries
}

func isFolder(name string) bool {
	info, err := os.Stat(native(name))
	return err == nil && info.IsDir()
}

func exists(name string) bool {
	_, err := os.Lstat(native(name))
	return err == nil
}

// readFile reads only a regular file up to limit bytes: a pipe could keep us waiting for ever.
func readFile(name string, limit int64) (string, bool) {
	if info, err := os.Stat(native(name)); err != nil || !info.Mode().IsRegular() || info.Size() > limit {
		return "", false
	}
	data, err := os.ReadFile(native(name))
	return string(data), err == nil
}

func isLink(entry fs.DirEntry) bool {
	return entry.Type()&(fs.ModeSymlink|fs.ModeIrregular) != 0 // A junction on Windows is irregular.
}

func child(folder, name string) string { return strings.TrimSuffix(folder, "/") + "/" + name }
