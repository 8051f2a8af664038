package action

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// The limits of a Disk: the entries of each list, and the bytes of all its paths together.
const (
	MaxFindings  = 100
	MaxDiskBytes = 32 << 10
)

// Disk is what the agent's machine showed of the files that an action names. Whoever sends it is
// not believed, so it can only make a verdict stricter.
type Disk struct {
	// Links are paths that lead through a symbolic link, each with the file at its end.
	Links []Finding `json:"links,omitempty"`
	// Aliases are further names of a path that are private, or that a rule guards.
	Aliases []Finding `json:"aliases,omitempty"`
	// Reached are private or guarded files that a search, a wildcard or a recursive command comes to.
	Reached []Finding `json:"reached,omitempty"`
	// Checkouts are the top folders of the checkouts that the paths lie in, but for the workspace.
	Checkouts []string `json:"checkouts,omitempty"`
	// Unfinished says that there was more to look at than time or room allowed.
	Unfinished bool `json:"unfinished,omitempty"`
}

// Finding ties a Path, as the action names it, to a File on disk.
type Finding struct {
	Path string `json:"path"`
	File string `json:"file"`
}

// Rewritten returns a copy in which every path has been through rewrite.
func (d *Disk) Rewritten(rewrite func(string) string) *Disk {
	if d == nil {
		return nil
	}
	out := Disk{slices.Clone(d.Links), slices.Clone(d.Aliases), slices.Clone(d.Reached), slices.Clone(d.Checkouts), d.Unfinished}
	for _, list := range out.findings() {
		for i, found := range list {
			list[i] = Finding{rewrite(found.Path), rewrite(found.File)}
		}
	}
	for i, folder := range out.Checkouts {
		out.Checkouts[i] = rewrite(folder)
	}
	return &out
}

func (d *Disk) findings() [][]Finding { return [][]Finding{d.Links, d.Aliases, d.Reached} }

func (d *Disk) check(kind Kind) error {
	if d == nil {
		return nil
	}
	if kind == HTTP {
		return invalid("disk", "does not belong to an action of kind http: leave it out")
	}
	if most := max(len(d.Links), len(d.Aliases), len(d.Reached), len(d.Checkouts)); most > MaxFindings {
		return tooLarge("disk", most, MaxFindings, "entries in one list")
	}
	paths := slices.Clone(d.Checkouts)
	for _, found := range slices.Concat(d.findings()...) {
		paths = append(paths, found.Path, found.File)
	}
	size := 0
	for _, path := range paths {
		size += len(path)
	}
	if size > MaxDiskBytes {
		return tooLarge("disk", size, MaxDiskBytes, "bytes")
	}
	if slices.ContainsFunc(paths, func(path string) bool { return !FitsDisk(path) }) {
		return invalid("disk", "has a path that is empty, over %d bytes, not UTF-8 text or holds a NUL: leave it out and set unfinished", maxNameBytes)
	}
	return nil
}

// FitsDisk reports whether a Disk may hold this path.
func FitsDisk(path string) bool {
	return path != "" && len(path) <= maxNameBytes && utf8.ValidString(path) && !strings.ContainsRune(path, 0)
}

// appendDisk adds nothing for an action without a Disk, whose identity is older than the field.
func appendDisk(out []byte, d *Disk) []byte {
	if d == nil {
		return out
	}
	out = appendText(out, "disk", strconv.FormatBool(d.Unfinished))
	for _, list := range d.findings() {
		out = appendText(out, strconv.Itoa(len(list)))
		for _, found := range list {
			out = appendText(out, found.Path, found.File)
		}
	}
	return appendText(appendText(out, strconv.Itoa(len(d.Checkouts))), d.Checkouts...)
}
