package facts

import (
	"regexp"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/shell"
)

// scripted describes programs whose first operand is a script, unless a flag gives one.
type scripted struct {
	names wordSet
	// values are the flags that take the next word, and pairs those that take the next two.
	values, pairs wordSet
	// inline flags take a script, and fromFile flags make every operand a file.
	inline, fromFile wordSet
	// runsFiles says that the first operand is a file to run, and what follows is that file's business.
	runsFiles bool
	// loads matches a script that opens files of its own choosing.
	loads func() *regexp.Regexp
	// environment matches a script that reads the variables, which hold secrets.
	environment func() *regexp.Regexp
}

var jqEnvironment = lazyPattern(`\$\s*ENV\b|(^|[^.\w"/]|//)(env|strenv|envsubst)\b`)

var scriptedPrograms = [...]scripted{
	{names: "sed gsed", values: "-l --line-length", inline: "-e --expression", fromFile: "-f --file"},
	{names: "awk gawk mawk nawk", values: "-F -v --field-separator --assign", inline: "-e --source", fromFile: "-f -E --file --exec",
		environment: lazyPattern(`\bENVIRON\b`)},
	{names: "jq gojq jaq yq xq tomlq", values: "-L --indent -o -p -I", pairs: "--arg --argjson --slurpfile --rawfile", fromFile: "-f --from-file",
		environment: jqEnvironment,
		loads:       lazyPattern(`\b(import|include)\s*"|\bload\w*\(`)},
	{names: shells + " " + interpreters, inline: "-c -e -E -p -r --eval --print", runsFiles: true},
}

// checkScript holds a command whose script can't be told from its text, or reads the environment.
func (c *call) checkScript() {
	at := slices.IndexFunc(scriptedPrograms[:], func(s scripted) bool { return s.names.has(unversioned(c.program)) })
	if at < 0 {
		return
	}
	s := scriptedPrograms[at]
	for _, word := range s.scriptWords(c.source.Words[1:]) {
		if word.Glob && !isLiteralFilter(word.Text) {
			c.Literal = false
			c.flag(unknownWords)
		}
	}
	code := strings.Join(c.operands, " ")
	if s.environment != nil && s.environment().MatchString(code) {
		c.flag(privateOutput)
	}
	if s.loads != nil && s.loads().MatchString(code) {
		c.Literal = false
		c.scanCode(code)
	}
}

// scriptWords returns the script and all that comes before it: a wildcard there becomes file names,
// any of which could end up as the script.
func (s scripted) scriptWords(words []shell.Word) []shell.Word {
	var found []shell.Word
	wanted := true
	for i := 0; i < len(words); i++ {
		text, end := words[i].Text, i
		switch name, _, _ := strings.Cut(text, "="); {
		case s.inline.has(name) || s.fromFile.has(name):
			if wanted = false; name == text {
				end++
			}
		case s.values.has(text):
			end++
		case s.pairs.has(text):
			end += 2
		case strings.HasPrefix(text, "-"), s.pairs != "" && wordSet("e ea eval eval-all").has(text):
		case s.runsFiles:
			return found
		case wanted:
			wanted = false
		default:
			continue
		}
		found, i = append(found, words[i:min(end+1, len(words))]...), end
	}
	return found
}

// isLiteralFilter recognises .items[].name and .items[0], whose brackets could become no word.
func isLiteralFilter(text string) bool {
	return !strings.ContainsAny(arrayIndex().ReplaceAllString(strings.Replace(text, "[]", "", 1), ""), "*?[]")
}

var arrayIndex = lazyPattern(`\[\d+\]`)
