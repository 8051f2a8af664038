package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Unknown stands in a word's text for what is only known when the command runs.
const Unknown = "…"

const maxBraceWords = 32

// Word is an argument as the program would receive it.
type Word struct {
	Text string
	// Glob says that it holds an unquoted wildcard.
	Glob bool
	// Open says that it depends on a variable or on another command, and so could be any words.
	Open bool
	// Made says that all that is open in it comes from the line's own commands, and none from the environment.
	Made bool
	// Splits says that what is open in a made word may become several words, or none.
	Splits bool
}

var (
	numberRange = pattern(`^\{\d+\.\.\d+\}$`)
	programPath = pattern(`^=\w`)
)

// expand returns the words that one word becomes once its braces are written out.
func (w *walker) expand(word *syntax.Word, at state) []Word {
	// Substitutions are walked here, once, however often the braces repeat them.
	whole := w.word(word, at)
	split := *word
	if !whole.Open && whole.Text == "" && !slices.ContainsFunc(word.Parts, isQuotes) {
		return nil
	}
	if whole.Open || !strings.Contains(whole.Text, "{") {
		// Braces can put a variable's name together.
		whole.Made = whole.Made && !slices.ContainsFunc(word.Parts, opensBrace)
		whole.Splits = whole.Splits || whole.Open && whole.Glob
		return []Word{whole}
	}
	if len(whole.Text) > 4096 {
		whole.Open = slices.ContainsFunc(word.Parts, opensBrace)
		return []Word{whole}
	}
	syntax.SplitBraces(&split)
	variants, ok := braces(split.Parts)
	if !ok || slices.ContainsFunc(word.Parts, opensBrace) && slices.ContainsFunc(word.Parts, holdsDollar) {
		whole.Open, whole.Made, whole.Splits = true, w.steady && numberRange().MatchString(word.Lit()), true
		return []Word{whole}
	}
	var words []Word
	for _, parts := range variants {
		one := w.word(&syntax.Word{Parts: parts}, at)
		empty := one.Text == "" && !slices.ContainsFunc(parts, isQuotes)
		// zsh writes braces out once the values are in, so it finds ranges in them, and keeps an empty one.
		if slices.ContainsFunc(parts, isExpansion) && (empty || slices.ContainsFunc(parts, opensBrace)) {
			one.Open, one.Made = true, false
		}
		// A shell drops an alternative that is empty and unquoted.
		if one.Open || !empty {
			words = append(words, one)
		}
	}
	return words
}

func isQuotes(part syntax.WordPart) bool {
	_, single := part.(*syntax.SglQuoted)
	_, double := part.(*syntax.DblQuoted)
	return single || double
}

func isExpansion(part syntax.WordPart) bool {
	_, fixed := fixedText([]syntax.WordPart{part})
	return !fixed
}

func opensBrace(part syntax.WordPart) bool {
	lit, ok := part.(*syntax.Lit)
	return ok && strings.Contains(lit.Value, "{")
}

func holdsDollar(part syntax.WordPart) bool {
	lit, ok := part.(*syntax.Lit)
	return ok && strings.Contains(lit.Value, "$")
}

func braces(parts []syntax.WordPart) ([][]syntax.WordPart, bool) {
	variants := [][]syntax.WordPart{nil}
	for _, part := range parts {
		endings := [][]syntax.WordPart{{part}}
		if brace, ok := part.(*syntax.BraceExp); ok {
			endings = nil
			for _, element := range brace.Elems {
				more, ok := braces(element.Parts)
				if !ok || brace.Sequence {
					return nil, false
				}
				endings = append(endings, more...)
			}
		}
		if len(variants)*len(endings) > maxBraceWords {
			return nil, false
		}
		var longer [][]syntax.WordPart
		for _, variant := range variants {
			for _, ending := range endings {
				longer = append(longer, slices.Concat(variant, ending))
			}
		}
		variants = longer
	}
	return variants, true
}

func (w *walker) word(word *syntax.Word, at state) Word {
	b := builder{walker: w, at: at}
	b.parts(word.Parts, false)
	b.word.Text = b.text.String()
	if b.word.Text == "~+" || b.word.Text == "~-" || strings.HasPrefix(b.word.Text, "~+/") || strings.HasPrefix(b.word.Text, "~-/") {
		b.word.Text, b.word.Open, b.foreign = "."+b.word.Text[2:], true, true
	}
	// zsh turns =name into the path of that program.
	if len(word.Parts) > 0 && !isQuotes(word.Parts[0]) && programPath().MatchString(b.word.Text) || !b.valuesFit() {
		b.word.Open = true
	}
	b.word.Glob = b.word.Glob || b.matches != nil
	b.word.Made = w.steady && b.word.Open && !b.foreign
	return b.word
}

type builder struct {
	walker *walker
	at     state
	text   strings.Builder
	word   Word
	// searched is how much of text is known to open no bracket.
	searched int
	// foreign says that something open in it may come from the environment, and number that the last value is a number.
	foreign, number bool
	// folders is where stand-ins start in text, and matches are the values that stand for each file of a wildcard.
	folders []int
	matches []string
	// mayLackTemporary says that it has a $TMPDIR with no default.
	mayLackTemporary bool
}

func (b *builder) parts(parts []syntax.WordPart, quoted bool) {
	for i, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			b.literal(p.Value, quoted)
		case *syntax.SglQuoted:
			text := p.Value
			if p.Dollar {
				// Agents write a message's line ends so. Shells differ on the other escapes.
				text = strings.NewReplacer(`\n`, "\n", `\t`, "\t").Replace(text)
				if strings.Contains(text, `\`) {
					b.word.Open, b.foreign = true, true
				}
			}
			b.text.WriteString(text)
		case *syntax.DblQuoted:
			b.parts(p.Parts, true)
		default:
			if text, ok := quotedText(part); ok && quoted {
				b.text.WriteString(text)
				continue
			}
			if !b.walker.steady || !b.substitute(b.value(part, parts[i+1:]), quoted) {
				b.word.Open = true
				b.text.WriteString(usualValue(part))
			}
			cds := b.walker.cds
			if b.walker.nested(part, b.at); b.walker.steady {
				b.walker.cds = cds // It ran in a subshell.
			}
		}
	}
}

func (b *builder) literal(text string, quoted bool) {
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case c == '\\' && i+1 < len(text) && (!quoted || strings.IndexByte("$`\"\\", text[i+1]) >= 0):
			i++
			c = text[i]
		case !quoted && (c == '*' || c == '?'):
			b.word.Glob = true
		case !quoted && c == ']':
			b.word.Glob = b.word.Glob || strings.Contains(b.text.String()[b.searched:], "[")
			b.searched = b.text.Len()
		}
		b.text.WriteByte(c)
	}
}

// usualValue lets deny rules recognise a path that starts with $HOME or $PWD.
func usualValue(part syntax.WordPart) string {
	if p, ok := part.(*syntax.ParamExp); ok && p.Param != nil {
		switch p.Param.Value {
		case "HOME":
			return "~"
		case "PWD":
			return "."
		}
	}
	return Unknown
}

// quotedText recognises $(cat <<'EOF' … EOF), which is how agents write text of several lines.
func quotedText(part syntax.WordPart) (string, bool) {
	subst, ok := part.(*syntax.CmdSubst)
	if !ok || subst.Backquotes || len(subst.Stmts) != 1 || len(subst.Stmts[0].Redirs) != 1 {
		return "", false
	}
	call, ok := subst.Stmts[0].Cmd.(*syntax.CallExpr)
	r := subst.Stmts[0].Redirs[0]
	if !ok || len(call.Assigns) > 0 || len(call.Args) != 1 || call.Args[0].Lit() != "cat" ||
		r.Op != syntax.Hdoc || r.N != nil || r.Hdoc == nil || !isQuoted(r.Word) {
		return "", false
	}
	text := r.Hdoc.Lit()
	// Bash ends the document early at a line such as "EOF)", and runs what follows.
	delimiter := new(walker).word(r.Word, state{}).Text
	if strings.HasPrefix(text, delimiter) || strings.Contains(text, "\n"+delimiter) {
		return "", false
	}
	return strings.TrimRight(text, "\n"), true
}

func isQuoted(delimiter *syntax.Word) bool {
	return delimiter.Lit() == "" || strings.Contains(delimiter.Lit(), `\`)
}

func (w *walker) hereDocument(r *syntax.Redirect, at state) Word {
	if r.Hdoc == nil {
		return Word{}
	}
	if text := r.Hdoc.Lit(); text != "" && isQuoted(r.Word) {
		return Word{Text: text}
	}
	return w.word(&syntax.Word{Parts: []syntax.WordPart{&syntax.DblQuoted{Parts: r.Hdoc.Parts}}}, at)
}
