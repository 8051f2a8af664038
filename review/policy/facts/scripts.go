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

var scriptedPrograms = [...]scripted{
	{names: "sed gsed", values: "-l --line-length", inline: "-e --expression", fromFile: "-f --file"},
	{names: "awk gawk mawk nawk", values: "-F -v --field-separator --assign", inline: "-e --source", fromFile: "-f -E --file --exec",
		environment: lazyPattern(`\bENVIRON\b`)},
	{names: "jq gojq jaq yq xq tomlq", values: "-L --indent -o -p -I", pairs: "--arg --argjson --slurpfile --rawfile", fromFile: "-f --from-file",
		environment: lazyPattern(`\$\s*ENV\b|(^|[^.\w"/]|//)(env|strenv|envsubst)\b`),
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
	// In a file's name a slash comes before env harmlessly. In the script it divides, and the error prints the value.
	divides := s.pairs != "" && filterEnvironment().MatchString(s.firstOperand(c.args))
	if divides || s.environment != nil && s.environment().MatchString(code) {
		c.flag(privateOutput)
	}
	if s.loads != nil && s.loads().MatchString(code) {
		c.Literal = false
		c.scanCode(code)
	}
}

// firstOperand returns the first word that is neither a flag nor a flag's value.
func (s scripted) firstOperand(args []string) string {
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case s.values.has(arg):
			i++
		case s.pairs.has(arg):
			i += 2
		case !isJQFlag().MatchString(arg) && !wordSet("e ea eval eval-all").has(arg):
			return arg
		}
	}
	return ""
}

var isJQFlag = lazyPattern(`^--?[a-zA-Z0-9=-]*$`)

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
