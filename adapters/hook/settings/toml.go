package settings

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// The installer marks its lines in a TOML file, and turns those that it replaces into comments.
// So it finds both again, whatever the host or the user have added meanwhile.
const (
	addedMark = " # added by countersign"
	asideMark = "# set aside by countersign: "
)

// TOML is a file that is edited by whole lines, so that order, comments and layout survive.
type TOML struct {
	prefix, lineEnd string
	// lines keep their ends.
	lines []string
}

// statement is a table's header, or a key with its value.
type statement struct {
	// key is the full name, with that of the table.
	key         []string
	header      bool
	first, last int
}

func (s statement) under(key ...string) bool {
	return len(s.key) >= len(key) && slices.Equal(s.key[:len(key)], key)
}

// ParseTOML fails on a file that the host could not read.
func ParseTOML(data []byte) (*TOML, error) {
	f := &TOML{lineEnd: "\n"}
	text, marked := strings.CutPrefix(string(data), byteOrderMark)
	if marked {
		f.prefix = byteOrderMark
	}
	if strings.Contains(text, "\r\n") {
		f.lineEnd = "\r\n"
	}
	f.lines = slices.Collect(strings.Lines(text))
	return f, f.Decode(&struct{}{})
}

func (f *TOML) text() string { return strings.Join(f.lines, "") }

// Bytes is the file as it stands now.
func (f *TOML) Bytes() []byte { return []byte(f.prefix + f.text()) }

// Decode reads the file as it stands now.
func (f *TOML) Decode(into any) error {
	var all map[string]any // A key that is given twice shows only where it is decoded.
	err := toml.Unmarshal([]byte(f.text()), &all)
	if err == nil {
		err = toml.Unmarshal([]byte(f.text()), into)
	}
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		return fmt.Errorf("line %d is not TOML in UTF-8 as the host reads it (%w)", line, err)
	}
	return err
}

func (f *TOML) statements() []statement {
	var parser unstable.Parser
	text := f.text()
	parser.Reset([]byte(text))
	line, counted := 0, uint32(0)
	lineAt := func(offset uint32) int {
		line, counted = line+strings.Count(text[counted:offset], "\n"), offset
		return line
	}
	var all []statement
	var table []string
	for parser.NextExpression() {
		node := parser.Expression()
		s := statement{header: node.Kind != unstable.KeyValue}
		for key := node.Key(); key.Next(); {
			s.key, s.first = append(s.key, string(key.Node().Data)), lineAt(key.Node().Raw.Offset)
		}
		if s.header {
			table, s.last = s.key, s.first
		} else {
			s.key, s.last = slices.Concat(table, s.key), lineAt(node.Raw.Offset+node.Raw.Length)
		}
		all = append(all, s)
	}
	return all
}

// Has reports whether the file sets this key, or any below it.
func (f *TOML) Has(key ...string) bool {
	return slices.ContainsFunc(f.statements(), func(s statement) bool { return s.under(key...) })
}

// HasHeader reports whether the table is written under a [header] of its own.
func (f *TOML) HasHeader(table ...string) bool {
	return slices.ContainsFunc(f.statements(), func(s statement) bool { return s.header && slices.Equal(s.key, table) })
}

// SetAside turns a key or a table into comments, and reports whether it was there.
func (f *TOML) SetAside(key ...string) (found bool) {
	for _, s := range f.statements() {
		for i := s.first; i <= s.last && s.under(key...); i++ {
			f.lines[i], found = asideMark+f.lines[i], true
		}
	}
	return found
}

// Put adds lines at the top of a table, or of the file. A table that is missing goes at the end.
func (f *TOML) Put(table []string, lines ...string) {
	at := 0
	if all := f.statements(); table != nil {
		if i := slices.IndexFunc(all, func(s statement) bool { return s.header && slices.Equal(s.key, table) }); i >= 0 {
			at = all[i].last + 1
		} else {
			names := make([]string, len(table))
			for i, name := range table {
				names[i] = tomlKey(name)
			}
			at, lines = len(f.lines), slices.Concat([]string{"[" + strings.Join(names, ".") + "]"}, lines)
		}
	}
	marked := make([]string, len(lines))
	for i, line := range lines {
		marked[i] = line + addedMark + f.lineEnd
	}
	// A file that lacks its last line end goes on lacking it.
	if at > 0 && len(marked) > 0 && !strings.HasSuffix(f.lines[at-1], "\n") {
		f.lines[at-1] += f.lineEnd
		marked[len(marked)-1] = strings.TrimSuffix(marked[len(marked)-1], f.lineEnd)
	}
	f.lines = slices.Insert(f.lines, at, marked...)
}

// Restore takes out the marked lines and a table that was added whole, and brings back what was set
// aside. What the user has set anew since then stands.
func (f *TOML) Restore(ours ...string) {
	all := f.statements()
	unfinished := len(f.lines) > 0 && !strings.HasSuffix(f.text(), "\n")
	added := slices.ContainsFunc(all, func(s statement) bool { return s.under(ours...) && strings.Contains(f.lines[s.last], addedMark) })
	inUse := false // The table holds a key of the user's.
	for _, s := range slices.Backward(all) {
		content := strings.TrimRight(f.lines[s.last], "\r\n")
		rest, marked := strings.CutSuffix(content, addedMark)
		switch {
		case added && s.under(ours...) || marked && (!s.header || !inUse):
			f.lines = slices.Delete(f.lines, s.first, s.last+1)
		case marked:
			f.lines[s.last] = rest + f.lines[s.last][len(content):]
		case !s.header:
			inUse = true
		}
		inUse = inUse && !s.header
	}
	if last := len(f.lines) - 1; unfinished && last >= 0 {
		f.lines[last] = strings.TrimSuffix(f.lines[last], f.lineEnd)
	}
	f.bringBack()
}

// bringBack restores each statement that was set aside, unless the file would then be broken.
func (f *TOML) bringBack() {
	isAside := func(i int) bool { return i < len(f.lines) && strings.HasPrefix(f.lines[i], asideMark) }
	for first := range f.lines {
		if !isAside(first) {
			continue
		}
		trial := TOML{lines: slices.Clone(f.lines)}
		for last := first; isAside(last); last++ {
			trial.lines[last] = strings.TrimPrefix(trial.lines[last], asideMark)
			if trial.Decode(&struct{}{}) == nil {
				f.lines = trial.lines
				break
			}
		}
	}
}

func tomlKey(name string) string {
	if name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") == "" {
		return name
	}
	return tomlString(name)
}

func tomlString(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // JSON's escapes are TOML's too.
	return string(quoted)
}

// Pair is a line for Put.
func Pair(key, value string) string { return tomlKey(key) + " = " + tomlString(value) }

// Pairs are lines for Put, in the order of their keys.
func Pairs(values map[string]string) []string {
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		lines = append(lines, Pair(key, values[key]))
	}
	return lines
}
