package facts

import (
	"regexp"
	"strings"
	"sync"
)

// The sentences that explain the boundary. None of them quotes the action, which may hold secrets.
const (
	forcedDelete    = "This is destructive: it deletes recursively or by force."
	deletesData     = "This is destructive: it deletes or drops data."
	deletesOutside  = "This is destructive: it deletes files outside the workspace."
	disruptsMachine = "This is destructive: it can take the machine or its services down."
	rewritesGit     = "This is destructive: it rewrites history or discards work."
	tearsDown       = "This is destructive: it tears down infrastructure or wipes a disk."
	privateFiles    = "This involves private data: it reaches credentials, keys or personal files."
	privateOutput   = "This involves private data: it reveals credentials or the environment."
	privateSent     = "This involves private data: it sends credentials, keys or personal data."
	changesPauses   = "This is for people: it pauses or resumes agents."
	cannotBeRead    = "Its effect is uncertain: the command cannot be read before it runs."
	unknownWords    = "Its effect is uncertain: some of its arguments are only known when it runs."
	runsUnseenCode  = "Its effect is uncertain: it runs code that is downloaded or piped in."
	unreadBody      = "Its effect is uncertain: its body has not been searched for secrets."
	twoReadings     = "Its effect is uncertain: its JSON can be read in more than one way."
	jsonLines       = "Its effect is uncertain: the rules can't read the fields in lines of JSON."
)

const (
	sqlVerbs   wordSet = "drop truncate delete alter begin begin; with select insert update create set use"
	proseWords wordSet = "the an is are was be to of and for that this it we you should please not when with how"
)

func isProse(words []string) bool { return proseWords.hasAny(words) }

// destroysUnlessProse is destroys for text that may be a sentence about such code.
func destroysUnlessProse(text string) bool {
	if !destroys(text) {
		return false
	}
	words := strings.Fields(text)
	return !isProse(words) || sqlVerbs.has(strings.ToLower(words[0])) || strings.HasPrefix(words[0], "--") || strings.HasPrefix(words[0], "/*")
}

var destructiveCode = sync.OnceValue(func() *regexp.Regexp {
	const gap = `(\s|/\*.*?\*/)+`
	return regexp.MustCompile(`\bdrop` + gap + `(table|database|schema|index|view|materialized|column|user|role|keyspace|owned|measurement|collection|extension|function|procedure|trigger|sequence|type|tablespace|stage|warehouse)\b` +
		`|\balter` + gap + `table\b[^;]*\bdrop\b|\btruncate` + gap + `["\w]|\bdelete` + gap + `from\b|\bflush(all|db)\b|\.drop(database|collection|index|indexes)?\(|\.deletemany\(|\.remove\(\s*\{\s*\}` +
		`|\b(destroy|delete|drop)_(all|table|database|db)\b|\.(delete|drop|destroy|purge)(index|table|bucket|database|collection|project|user)s?\(|\.all\(\)\.delete\(|\bdetach` + gap + `delete\b|\bmutation\b[^{]*\{\s*(\w+\s*:\s*)?\w*(delete|destroy|purge)` +
		`|\b(os|fs|file|fileutils)\.(remove|removedirs|remove_dir|rm|rm_r|delete)\(|\.(unlink|rmdir)(sync)?\(|\bunlink\s+(glob|["'$@])` +
		`|\bupdate\s+\S+\s+set\s+\w+\s*=\s*[\w']+\s*(;|$)` +
		`|\brmtree\b|\brmsync\b|\brm_rf\b|\bremoveall\b|\brm\s+-[a-z]*[rf]`)
})

// destroys reports whether a query or a snippet of code plainly drops or deletes.
func destroys(code string) bool {
	code = strings.ToLower(code)
	for _, hint := range [...]string{"drop", "truncate", "delete", "flush", "rm", "remove", "destroy", "unlink", "purge", "update"} {
		if strings.Contains(code, hint) {
			return destructiveCode().MatchString(code)
		}
	}
	return false
}
