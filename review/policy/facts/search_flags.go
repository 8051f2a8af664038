package facts

import (
	"strings"

	"github.com/countersign-bot/countersign/review/policy/shell"
)

// searchFlags are the flags of a search program, each by whether it takes a value.
type searchFlags struct {
	valued, switches wordSet
	// valuedLetters and letters are the flags of one letter.
	valuedLetters, letters string
}

const (
	commonValued   wordSet = "--regexp --file --max-count --after-context --before-context --context"
	commonSwitches wordSet = `--fixed-strings --ignore-case --word-regexp --line-regexp --invert-match --line-number --with-filename --no-filename
		--only-matching --quiet --text --count --files-with-matches --files-without-match --null --null-data --no-messages --byte-offset
		--line-buffered --binary --version --help`
	grepSwitches wordSet = commonSwitches + ` --extended-regexp --basic-regexp --perl-regexp --no-ignore-case --silent --recursive --color --colour`
)

var (
	grepFlags = searchFlags{
		valued:        commonValued + " --include --exclude --exclude-dir --exclude-from --directories --devices --label --binary-files --group-separator",
		switches:      grepSwitches + " --dereference-recursive --initial-tab --no-group-separator",
		valuedLetters: "ABCDdefm", letters: "EFGHILPRSTUVZabchilnoqrsuvwxyz0123456789",
	}
	gitGrepFlags = searchFlags{
		valued: commonValued + " --max-depth --threads",
		switches: grepSwitches + ` --cached --untracked --no-index --exclude-standard --no-exclude-standard --recurse-submodules --full-name --column
			--name-only --no-color --break --heading --show-function --function-context --and --or --not --all-match`,
		valuedLetters: "ABCefm", letters: "EFGHILPWachilnopqrvwz0123456789",
	}
	ripgrepFlags = searchFlags{
		valued: commonValued + ` --glob --iglob --type --type-not --type-add --type-clear --max-depth --maxdepth --max-columns --max-filesize --threads --replace
			--sort --sortr --color --colors --encoding --engine --pre --pre-glob --ignore-file --context-separator --path-separator`,
		switches: commonSwitches + ` --hidden --no-hidden --follow --no-follow --unrestricted --no-ignore --no-ignore-vcs --no-ignore-dot --no-ignore-parent
			--no-ignore-global --no-ignore-exclude --no-require-git --no-config --glob-case-insensitive --files --type-list --smart-case --case-sensitive
			--pcre2 --multiline --multiline-dotall --heading --no-heading --no-line-number --column --vimgrep --json --pretty --stats --trim --passthru
			--count-matches --include-zero --search-zip --sort-files --crlf --max-columns-preview --one-file-system`,
		valuedLetters: "ABCEMTdefgjmrt", letters: ".0FHILNPSUVabchilnopqsuvwxz",
	}
	agFlags = searchFlags{
		valued:        "--ignore --ignore-dir --depth --max-count --file-search-regex",
		switches:      commonSwitches + " --hidden --unrestricted --follow --literal --smart-case --case-sensitive --nocolor --nogroup --noheading --numbers",
		valuedLetters: "Gm", letters: "ABCFHLQSUacfilnorstuvwz0123456789",
	}
)

// searchLine is a search command, taken apart.
type searchLine struct {
	options  []searchOption
	operands []shell.Word
	// beforeDashes counts the operands before "--", or is -1.
	beforeDashes int
	// understood is false after a flag that we don't know. No later word is then taken for a flag's value.
	understood bool
}

type searchOption struct {
	name  string
	value shell.Word
	// joined says that the value is in the flag's own word, where a shell's wildcards match nothing.
	joined bool
}

func (s searchFlags) parse(words []shell.Word) searchLine {
	line := searchLine{beforeDashes: -1, understood: true}
	for ; len(words) > 0; words = words[1:] {
		var wantsValue bool
		switch text := words[0].Text; {
		case text == "--":
			line.beforeDashes, line.operands = len(line.operands), append(line.operands, words[1:]...)
			return line
		case len(text) < 2 || text[0] != '-':
			line.operands = append(line.operands, words[0])
		case text[1] == '-':
			wantsValue = line.addLong(s, text)
		default:
			wantsValue = line.addLetters(s, text[1:])
		}
		if wantsValue && line.understood && len(words) > 1 {
			words = words[1:]
			line.options[len(line.options)-1].value = words[0]
		}
	}
	return line
}

func (l *searchLine) addLong(s searchFlags, text string) (wantsValue bool) {
	name, value, joined := strings.Cut(text, "=")
	l.options = append(l.options, searchOption{name, shell.Word{Text: value}, joined})
	l.understood = l.understood && (s.valued.has(name) || s.switches.has(name))
	return !joined && s.valued.has(name)
}

func (l *searchLine) addLetters(s searchFlags, letters string) (wantsValue bool) {
	for i := range len(letters) {
		letter, rest := letters[i:i+1], letters[i+1:]
		if strings.Contains(s.valuedLetters, letter) {
			l.options = append(l.options, searchOption{"-" + letter, shell.Word{Text: rest}, rest != ""})
			return rest == ""
		}
		l.options = append(l.options, searchOption{name: "-" + letter})
		l.understood = l.understood && strings.Contains(s.letters, letter)
	}
	return false
}

// fileTypes holds the endings of ripgrep's common types. Any other type is taken to match every file.
var fileTypes = [...]struct {
	names wordSet
	glob  string
}{
	{"go", "*.go"}, {"rust", "*.rs"}, {"py python", "*.{py,pyi}"}, {"js", "*.{js,jsx,cjs,mjs,vue}"}, {"ts typescript", "*.{ts,tsx,cts,mts}"},
	{"java", "*.{java,jsp,jspx,properties}"}, {"kotlin", "*.{kt,kts}"}, {"scala", "*.{scala,sbt}"}, {"swift", "*.swift"}, {"cs csharp", "*.cs"},
	{"c cpp h", "*.{[cChH],[ch]pp,[ch]xx,cc,hh,in,inl,cats}"}, {"ruby", "{*.rb,*.rbw,*.rake,*.gemspec,*.ru,*file,.irbrc}"}, {"php", "*.ph*"},
	{"lua", "*.lua"}, {"dart", "*.dart"}, {"elixir", "*.*{ex,exs}"}, {"vue", "*.vue"}, {"svelte", "*.svelte*"}, {"protobuf", "*.proto"},
	{"md markdown", "*.{md*,mkd*,markdown}"}, {"txt", "*.txt"}, {"html", "*.{htm,html,ejs}"}, {"css", "*.{css,scss}"}, {"sql", "*.{sql,psql}"},
	{"json", "*.{json,lock,sarif}"}, {"yaml", "*.{yaml,yml}"}, {"toml", "*.{toml,lock}"},
}

func typeGlob(name string) string {
	for _, t := range fileTypes {
		if t.names.has(name) {
			return t.glob
		}
	}
	return "*"
}
