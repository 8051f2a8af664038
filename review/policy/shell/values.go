package shell

import (
	"path"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/countersign-bot/countersign/review/policy/place"
	"github.com/countersign-bot/countersign/review/wordlist"
)

// systemFolders are the entries of the root that $TMPDIR/NAME must not come to where TMPDIR is not set.
const systemFolders = `applications bin boot dev etc home lib lib64 library media mnt opt private proc root run sbin srv sys system
	tmp users usr var volumes`

var (
	// plainMktemp matches the calls that succeed on every system. One that fails would leave an empty word.
	plainMktemp = pattern(`^\$\(mktemp( -d)?( "?(-t |/tmp/|\$\{TMPDIR:-/tmp\}/)"?\w[\w.-]{0,64}XXXXXX"?)?\)$`)
	// continuesName matches what would lengthen a $name once braces are written out, or what zsh takes for its subscript or modifier.
	continuesName = pattern(`^([\w\[]|:[a-zA-Z&])`)
	// simpleAffix matches a pattern of ${name%…} or ${name#…}: plain text, with a star at one end at most.
	simpleAffix = pattern(`^(\*?[\w./-]+|[\w./-]+\*)$`)
)

// value returns what a variable or a substitution of a steady line stands for. rest is what follows it in the word.
func (b *builder) value(part syntax.WordPart, rest []syntax.WordPart) Word {
	switch p := part.(type) {
	case *syntax.CmdSubst:
		switch text := shortSource(p); {
		case text == "$(pwd)":
			return b.variable("PWD")
		case plainMktemp().MatchString(text):
			return Word{Text: place.Temporary + "/tmp." + strconv.Itoa(int(p.Pos().Offset()))}
		}
		return made
	case *syntax.ParamExp:
		if p.Short && continuesName().MatchString(leadingText(rest)) || p.Length || p.Repl != nil {
			break
		}
		if p.Exp != nil {
			return b.modified(p.Param.Value, p.Exp)
		}
		return b.variable(p.Param.Value)
	}
	return Word{Open: true}
}

// shortSource returns the text of a substitution that is short enough to be one that we know, or else "".
func shortSource(p *syntax.CmdSubst) string {
	var text strings.Builder
	if p.End().Offset()-p.Pos().Offset() > 128 || len(p.Stmts) != 1 || len(p.Stmts[0].Redirs) > 0 || syntax.NewPrinter().Print(&text, p) != nil {
		return ""
	}
	return text.String()
}

func leadingText(parts []syntax.WordPart) string {
	text := ""
	for _, part := range parts {
		lit, ok := part.(*syntax.Lit)
		if !ok {
			// What follows a colon may become a modifier.
			return text + strings.Repeat("a", min(1, len(text)))
		}
		if text += lit.Value[:min(2, len(lit.Value))]; len(text) >= 2 {
			break
		}
	}
	return text
}

func (b *builder) variable(name string) Word {
	switch name {
	case "?", "!", "$":
		b.number = true
		return made
	case "HOME":
		return Word{Text: "~"}
	case "TMPDIR":
		b.mayLackTemporary = true
		return Word{Text: place.Temporary}
	case "PWD":
		if b.walker.readsPWD = true; b.at.Lost || len(b.at.Known) != 1 || !path.IsAbs(b.at.Known[0]) {
			return made
		}
		return Word{Text: place.Path{Text: b.at.Known[0]}.String()}
	}
	if value, ok := b.at.variables[name]; ok {
		return value
	}
	return Word{Open: true}
}

// modified handles ${TMPDIR:-/tmp}, and taking a simple start or end off a value.
func (b *builder) modified(name string, e *syntax.Expansion) Word {
	affix, op := "", e.Op.String()
	if e.Word != nil {
		affix = e.Word.Lit()
	}
	switch value := b.at.variables[name]; {
	case name == "TMPDIR" && op == ":-" && affix == "/tmp":
		return Word{Text: place.Temporary}
	case name == "TMPDIR" && op == "%" && affix == "/":
		return b.variable(name)
	case value.Text == "" || value.Open || value.Glob || standsIn(value.Text) || !simpleAffix().MatchString(affix):
	case op[0] == '#' && !strings.HasSuffix(affix, "*"):
		return Word{Text: withoutStart(value.Text, affix, op == "##")}
	case op[0] == '%' && !strings.HasPrefix(affix, "*"):
		return Word{Text: withoutEnd(value.Text, affix, op == "%%")}
	}
	return Word{Open: true}
}

func withoutStart(text, affix string, longest bool) string {
	fixed, starred := strings.CutPrefix(affix, "*")
	at := strings.Index(text, fixed)
	if starred && longest {
		at = strings.LastIndex(text, fixed)
	}
	if at < 0 || at > 0 && !starred {
		return text
	}
	return text[at+len(fixed):]
}

func withoutEnd(text, affix string, longest bool) string {
	fixed, starred := strings.CutSuffix(affix, "*")
	at := strings.LastIndex(text, fixed)
	if starred && longest {
		at = strings.Index(text, fixed)
	}
	if at < 0 || at+len(fixed) < len(text) && !starred {
		return text
	}
	return text[:at]
}

// standsIn reports whether a value starts with a folder of which we know the role, but not the name.
func standsIn(text string) bool {
	return strings.HasPrefix(text, "~") || strings.HasPrefix(text, place.Temporary)
}

// asValue returns what a variable holds once it is set to a word. Shells find a tilde, and zsh an equals sign, in more places there.
func asValue(word Word) Word {
	if !word.Open && (strings.LastIndexByte(word.Text, '~') > 0 || strings.Contains(word.Text, ":=") || strings.Index(word.Text, place.Temporary) > 0) {
		return made
	}
	return word
}

// substitute puts a value into the word, and reports whether it is known there.
func (b *builder) substitute(value Word, quoted bool) bool {
	// Bash splits an unquoted value and expands its wildcards, where zsh does neither. A file's name may hold anything.
	splits := !quoted && !b.number && (value.Open || value.Glob || strings.ContainsAny(value.Text, " \t\n*?[]\\("))
	b.word.Splits, b.number = b.word.Splits || splits, false
	if value.Open || splits || !b.walker.spend(len(value.Text)) {
		b.word.Open, b.foreign = true, b.foreign || value.Open && !value.Made
		return false
	}
	if standsIn(value.Text) {
		b.folders = append(b.folders, b.text.Len())
	}
	if value.Glob {
		b.matches = append(b.matches, value.Text)
	}
	b.text.WriteString(value.Text)
	return true
}

// valuesFit reports whether the stand-ins and the wildcards in the finished word mean there what they meant alone.
func (b *builder) valuesFit() bool {
	text := b.word.Text
	if len(b.matches) > 0 && b.matches[0] != text || len(b.folders) > 1 {
		return false
	}
	if b.folders == nil {
		return true
	}
	at := b.folders[0]
	rest, home := strings.CutPrefix(text[at:], "~")
	rest = strings.TrimPrefix(rest, place.Temporary)
	if at > 0 && text[at-1] != '=' || rest != "" && rest[0] != '/' || !home && strings.Contains(rest, "..") {
		return false
	}
	top, _, _ := strings.Cut(path.Clean("/" + rest)[1:], "/")
	return !b.mayLackTemporary || top != "" && !strings.ContainsAny(top, "*?[") && !wordlist.Has(systemFolders, strings.ToLower(top))
}
