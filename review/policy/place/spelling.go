package place

import (
	"path"
	"slices"
	"strings"
)

// mounts are the folders under which a system shows its files a second time, each with the usual
// name. "*" is any one segment, and "@" a drive's letter.
var mounts = [...]struct{ from, to []string }{
	{from: []string{"system", "volumes", "data"}},
	{from: []string{"volumes", "macintosh hd"}},
	{from: []string{"proc", "*", "root"}},
	{from: []string{"wsl$", "*"}},
	{from: []string{"wsl.localhost", "*"}},
	{from: []string{"?", "unc"}},
	{from: []string{"?"}},
	{[]string{"private", "etc"}, []string{"etc"}},
	{[]string{"private", "tmp"}, []string{"tmp"}},
	{[]string{"private", "var"}, []string{"var"}},
	{[]string{"var", "root"}, []string{"root"}},
	{[]string{"var", "home"}, []string{"home"}},
	{[]string{"usr", "home"}, []string{"home"}},
	{[]string{"export", "home"}, []string{"home"}},
	{from: []string{"mnt", "@"}},
	{from: []string{"cygdrive", "@"}},
	{from: []string{"localhost", "@"}},
	{from: []string{"127.0.0.1", "@"}},
	{from: []string{"@"}},
}

// variables are the folders that a tool, or another shell than Bash, may fill in.
var variables = map[string]string{
	"$home": home, "%userprofile%": home, "%homepath%": home, "%homedrive%%homepath%": home, "%home%": home,
	"%appdata%": home + "/appdata/roaming", "%localappdata%": home + "/appdata/local", "%xdg_config_home%": home + "/.config",
	"%programdata%": "/c:/programdata", "%programfiles%": "/c:/program files", "%systemdrive%": "/c:",
}

// usual returns the one spelling, in lower case, of a path that some system spells in several ways.
// On another system it may be another file, so only deny and ask rules go by it.
func usual(resolved string) string {
	text := strings.ToLower(resolved)
	if strings.ContainsAny(text, `\%$`) {
		text = filledIn(text)
	}
	if !path.IsAbs(text) {
		return text
	}
	segments := segmentsOf(text)
	for _, mount := range mounts {
		if rest, drive, ok := cutMount(segments, mount.from); ok {
			segments = slices.Concat(mount.to, drive, rest)
		}
	}
	if len(segments) > 0 && isDrive(segments[0]) {
		segments = asWindowsReads(segments)
	}
	return path.Clean("/" + strings.Join(segments, "/"))
}

// filledIn restarts a path where a variable, a drive or a share shows that it is not relative after all.
func filledIn(text string) string {
	if rest, ok := strings.CutPrefix(text, `/home/\`); ok { // ~\
		return home + "/" + strings.ReplaceAll(rest, `\`, "/")
	}
	if at := strings.Index("/"+text, `/\\`); at >= 0 {
		return path.Clean(strings.ReplaceAll(text[at:], `\`, "/"))
	}
	segments := strings.Split(strings.ReplaceAll(text, `\`, "/"), "/")
	for i, s := range segments {
		folder, ok := variables[s]
		if name, isVariable := strings.CutPrefix(s, "$"); isVariable && !ok {
			folder, ok = variables["%"+strings.TrimPrefix(strings.Trim(name, "{}"), "env:")+"%"]
		}
		if ok {
			return path.Clean(folder + "/" + strings.Join(segments[i+1:], "/"))
		}
	}
	return text
}

func cutMount(segments, mount []string) (rest, drive []string, ok bool) {
	if len(segments) < len(mount) {
		return nil, nil, false
	}
	for i, want := range mount {
		switch letter := strings.TrimSuffix(segments[i], "$"); {
		case want == "@" && len(letter) == 1 && isDrive(letter+":"):
			drive = []string{letter + ":"}
		case want != "*" && want != segments[i]:
			return nil, nil, false
		}
	}
	return segments[len(mount):], drive, true
}

func isDrive(segment string) bool {
	return len(segment) == 2 && segment[0] >= 'a' && segment[0] <= 'z' && segment[1] == ':'
}

// shortStem returns what comes before the tilde of a short name such as progra~1, or else "".
func shortStem(name string) string {
	stem, number, _ := strings.Cut(name, "~")
	if len(stem) > 6 || number == "" || number[0] < '1' || number[0] > '9' {
		return ""
	}
	return stem
}

// asWindowsReads drops what Windows takes for no part of a name: a stream, and final dots and spaces.
func asWindowsReads(segments []string) []string {
	out := []string{segments[0]}
	for _, name := range strings.Split(strings.ReplaceAll(strings.Join(segments[1:], "/"), `\`, "/"), "/") {
		if name != ".." {
			name, _, _ = strings.Cut(name, ":")
			name = strings.TrimRight(name, ". ")
		}
		out = append(out, name)
	}
	if out[1] == "documents and settings" {
		out[1] = "users"
	}
	return out
}

// spellings returns the other ways to write the path.
func (p Path) spellings(workspace string) []Path {
	// A workspace such as a container's /w is a folder. A host on Windows would report a drive as W:\.
	if p.Text == workspace && len(workspace) == len("/w") {
		return nil
	}
	var others []Path
	text := usual(p.Text)
	if !strings.EqualFold(text, p.Text) {
		p = p.other(text, usual(workspace))
		others = append(others, p)
	}
	// Programs keep in AppData\Roaming what they keep in ~/.config elsewhere.
	if at := p.belowHome; at >= 0 && len(p.folded) >= at+2 && p.folded[at] == "appdata" && p.folded[at+1] == "roaming" {
		others = append(others, p.other(path.Join(home, ".config", path.Join(p.folded[at+2:]...)), ""))
	}
	return others
}

// SameSpelling reports whether two resolved paths differ only as /tmp and /private/tmp do on macOS.
func SameSpelling(a, b string) bool { return a == b || "/private"+a == b && usual(a) == usual(b) }
