// Package realpath says where a path really leads, for the hook and its installer alike.
package realpath

import (
	"fmt"
	"os"
	"path/filepath"
)

// maxBrokenLinks ends a circle of links, as Linux does.
const maxBrokenLinks = 40

// Of follows the links in a path whose end may not exist yet. A link to nothing leads to the file
// that a write would create. What can't be looked at stays as it is spelled.
func Of(path string) string {
	var w walk
	return w.follow(path)
}

// Strict is Of, but fails if a part of the path can't be looked at. A part that does not exist yet is no failure.
func Strict(path string) (string, error) {
	var w walk
	resolved := w.follow(path)
	return resolved, w.obstacle
}

type walk struct {
	brokenLinks int
	// obstacle is the first error met, other than a missing file.
	obstacle error
}

func (w *walk) follow(path string) string {
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil {
		return resolved
	}
	if !os.IsNotExist(err) {
		w.meet(err)
	}
	if filepath.Dir(path) == path {
		return path
	}
	folder := w.follow(filepath.Dir(path))
	destination, err := os.Readlink(path)
	if err != nil || w.brokenLinks == maxBrokenLinks {
		return filepath.Join(folder, filepath.Base(path))
	}
	w.brokenLinks++
	w.meet(fmt.Errorf("%s is a link to nothing. Name the file that it points to", path))
	if !filepath.IsAbs(destination) {
		destination = filepath.Join(folder, destination)
	}
	return w.follow(filepath.Clean(destination))
}

func (w *walk) meet(obstacle error) {
	if w.obstacle == nil {
		w.obstacle = obstacle
	}
}

// Within returns path relative to folder, if it is that folder or lies in it. It follows no links.
func Within(folder, path string) (string, bool) {
	relative, err := filepath.Rel(folder, path)
	return relative, err == nil && folder != "" && path != "" && filepath.IsLocal(relative)
}

// Contains reports whether path is the folder or lies in it. It follows no links.
func Contains(folder, path string) bool {
	_, inside := Within(folder, path)
	return inside
}
