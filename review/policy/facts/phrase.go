package facts

import (
	"path"
	"slices"
	"strings"
)

const (
	// textFlags take prose, a pattern or a name. They go by their last word, so --commit-message is one.
	textFlags wordSet = `message msg title body description desc subject summary comment note notes reason text prompt search grep pattern
		regex regexp match filter name label labels tag branch head base exclude include skip only tests test testcase
		keyword design acceptance content caption jq template format spec focus sort`
	shortTextFlags wordSet = "-m -am -k -t -g -S -run"
	// verbFlags take the deed as their value.
	verbFlags wordSet = "action operation op method request mode verb command cmd task target x"
	// switches take no value, whichever program has them.
	switches      wordSet = "-f -y -r -R -rf -a -A -v --force --yes --all --recursive --verbose --quiet --confirm --delete --prune --force-with-lease"
	confirmations wordSet = "-y --force --yes --all"
	// revealingFlags start a flag that adds something to the output.
	revealingFlags wordSet = "show print dump display reveal unmask unmasked unredacted decrypt with include output"
	// retentionWords follow --keep where the rest is deleted.
	retentionWords wordSet = "last latest within hourly daily weekly monthly yearly days count"

	maxNameBytes = 80
	// maxPhraseWords bounds the words that a verb is weighed against. Later verbs still count.
	maxPhraseWords = 64
)

// role is what an argument is to a program that we know nothing of.
type role int

const (
	roleData  role = iota // prose, a pattern or the like
	roleValue             // of a flag that takes prose or a name
	roleFlag
	roleWord // may be a subcommand, or a command to run
	roleName // follows a verb that takes names
	roleNoun // follows such a verb that may be a noun
)

// roles tells the words that may say what a command does from those that it only works on.
func roles(program string, args []string) []role {
	all := make([]role, len(args))
	current, operands := roleWord, 0
	sealed := textVerbs.has(program) || textPrograms.has(program) || strings.HasSuffix(program, "grep")
	if sealed {
		current = roleData
	}
	for i, arg := range args {
		switch {
		case arg == "--" && current == roleData:
			return all
		case arg == "--" && !sealed:
			all[i], current = roleFlag, roleWord
		case isFlag(arg):
			all[i] = roleFlag
		case current != roleData && i > 0 && takesText(args[i-1]) && (operands > 0 || !mayBeSubcommand(args, i)):
			all[i] = roleValue
		default:
			if all[i] = current; mayBeValue(args, i) {
				continue
			}
			operands++
			if current == roleWord {
				current = roleAfter(program, args[i:], operands)
				sealed = current == roleData || current == roleName && testWords.has(nameWords(arg)[0])
			}
		}
	}
	return all
}

// roleAfter returns the role of what follows args[0], which is the program's nth operand.
func roleAfter(program string, args []string, n int) role {
	name := subcommandWords(args[0])
	switch {
	case name == nil, taskRunners.has(program):
	case n == 1 && wordSet("aws az gcloud").has(program): // These put a service first, such as search or logs.
	case startsWithNoun(args):
	case textVerbs.has(args[0]):
		return roleData
	case namingVerbs.has(name[0]) && len(name) > 1 && len(args) > 1 && isLossVerb(args[1]): // merge-request delete
		return roleNoun
	case namingVerbs.has(name[0]), args[0] == "view" && packageManagers.has(program), strings.HasPrefix(args[0], "make:"),
		wordSet("note comment").has(args[0]) && len(args) > 1 && !isLossVerb(args[1]):
		return roleName
	case nounVerbs.has(name[0]), n >= 2 && (program == "gh" || containerTools.has(program)):
		return roleNoun
	}
	return roleWord
}

// startsWithNoun reports whether a verb that takes text is a noun here, as in "chat history clear".
func startsWithNoun(args []string) bool {
	switch {
	case len(args) < 3:
		return false
	case args[0] == "search":
		return assets.has(args[1]) || confirmations.has(args[2])
	case testWords.has(args[0]):
		return assets.has(args[1]) && isLossVerb(args[2])
	}
	return wordSet("commit chat prompt notify").has(args[0]) &&
		(destroyingVerbs.has(args[1]) || credentialNouns.has(args[1]) || isPlainWord(args[1]) && isLossVerb(args[2]))
}

// mayBeSubcommand reports whether a flag's value may rather be the verb, as in "acme --text delete x".
func mayBeSubcommand(args []string, i int) bool {
	return !wordSet("--name --title --message --grep").has(args[i-1]) && i+1 < len(args) &&
		(isKnownProgram(args[i]) || isLossVerb(args[i]) && (!isFlag(args[i+1]) || switches.has(args[i+1])))
}

func isFlag(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

// mayBeValue reports whether the argument at i follows a flag that could take it.
func mayBeValue(args []string, i int) bool {
	return i > 0 && isFlag(args[i-1]) && args[i-1] != "--" && !strings.Contains(args[i-1], "=") && !switches.has(args[i-1])
}

// takesText reports whether a flag's value is prose or a name.
func takesText(flag string) bool {
	return isFlag(flag) && !strings.Contains(flag, "=") && !strings.HasPrefix(flag, "--no-") &&
		(shortTextFlags.has(flag) || textFlags.has(lastWord(flag)))
}

func lastWord(name string) string {
	if words := nameWords(name[:min(len(name), maxNameBytes)]); len(words) > 0 {
		return words[len(words)-1]
	}
	return ""
}

// subcommandWords takes apart an argument that could be a subcommand or a task. A file, an address
// or a sentence gives nil.
func subcommandWords(arg string) []string {
	if len(arg) > maxNameBytes || strings.ContainsFunc(arg, func(r rune) bool { return !isAlphanumeric(r) && !strings.ContainsRune("_-:.", r) }) ||
		strings.HasSuffix(arg, "_test") || strings.HasSuffix(arg, "Test") || strings.Contains(arg, "::") {
		return nil
	}
	// What follows a dot is a verb in db.drop, and a file's type in drop.sql.
	if ending := nameWords(path.Ext(arg)); strings.Contains(arg, ".") &&
		(len(ending) == 0 || !holdsVerb(ending[:1], destroyingVerbs) && !holdsVerb(ending[:1], removingVerbs) || len(ending[0]) < 4) {
		return nil
	}
	if words := nameWords(arg); len(words) > 0 {
		return words
	}
	return nil
}

// programWords takes apart the name of a program or a script, without its folder and type.
func programWords(file string) []string {
	name := path.Base(file)
	if strings.Contains(name, ".test.") || strings.Contains(name, ".spec.") {
		return nil
	}
	name, _, _ = strings.Cut(name, "@")
	words := subcommandWords(strings.TrimSuffix(name, path.Ext(name)))
	// The shell and the terminal have commands of these names.
	if len(words) == 1 && !strings.Contains(file, "/") && wordSet("clear reset unset passwd").has(words[0]) {
		return nil
	}
	return words
}

// phrase is the words by which a command says what it does.
type phrase struct {
	names   [][]string // its program, subcommands and tasks
	objects []string   // the words of what its verb works on
	flags   [][]string
	// remote says that all it acts on is an asset, as it runs a cloud or the machine's services.
	remote bool
	// thins says that a flag names how much to keep.
	thins bool
}

func readPhrase(args []string, roles []role) phrase {
	var p phrase
	for i, arg := range args {
		switch roles[i] {
		case roleFlag:
			p.addFlag(arg)
			// With no value to hand in, --token asks for one.
			if i == len(args)-1 && wordSet("--token --access-token --api-key").has(arg) {
				p.names = append(p.names, []string{"token"})
			}
		case roleWord:
			name := subcommandWords(arg)
			if name == nil && i > 0 && wordSet("run exec --").has(args[i-1]) {
				name = programWords(arg)
			}
			if name != nil {
				p.names = append(p.names, name)
			} else if flag, ok := strings.CutPrefix(arg, "/"); ok && !strings.ContainsAny(flag, "/-_") && isLossVerb(strings.ToLower(flag)) {
				p.addFlag(flag) // As Windows writes a flag: /PURGE.
			} else if i > 0 && args[i-1] == "api" {
				p.addEndpoint(arg)
			}
		case roleName, roleNoun:
			p.addName(args, i, roles[i] == roleNoun)
		}
		// Some programs take their settings as NAME=value.
		if key, value, ok := strings.Cut(arg, "="); ok && roles[i] == roleWord {
			if value == "absent" {
				p.names = append(p.names, []string{"delete"})
			} else if value == "true" || verbFlags.has(strings.ToLower(key)) {
				p.addFlag(arg)
			}
		}
	}
	return p
}

// addName reads an argument after a verb such as get or build. Should that verb be a noun, the real
// one follows: alone, or with an asset. A name such as remove-banner is neither.
func (p *phrase) addName(args []string, i int, afterNoun bool) {
	kind, _, _ := strings.Cut(args[i], "/") // secret/db
	name := subcommandWords(kind)
	if name == nil && !strings.ContainsAny(kind, " /") && credentialNouns.has(strings.TrimPrefix(path.Ext(kind), ".")) {
		name = nameWords(kind) // auth.token
	}
	switch {
	case name == nil:
	case afterNoun && kind == args[i] && (i+1 < len(args) || !mayBeValue(args, i)) && (isLossVerb(name[0]) || mintingVerbs.has(name[0])) &&
		(len(name) == 1 || assets.hasAny(name) || name[1] == "all"):
		p.names = append(p.names, name)
		if mintingVerbs.has(name[0]) {
			p.objects = append(p.objects, name[0])
		}
	case mayBeValue(args, i) && len(name) > 1, kind != args[i] && !wordSet("secret secrets").has(kind):
	case len(name) == 1 && assets.has(name[0]): // It is what the asset is called, as in "compose stop db".
	case len(name) == 1 || credentialNouns.has(name[len(name)-1]) || wordSet("key keys string").has(name[len(name)-1]):
		p.objects = append(p.objects, name...)
	}
}

// addEndpoint reads the path in "acme api /jobs/7/delete". The method is unknown, so only a bare verb counts.
func (p *phrase) addEndpoint(urlPath string) {
	if verb := path.Base(urlPath); destroyingVerbs.has(verb) {
		p.names = append(p.names, []string{verb})
	}
}

func (p *phrase) addFlag(arg string) {
	flag, value, _ := strings.Cut(arg, "=")
	name := subcommandWords(strings.TrimLeft(flag, "-"))
	switch {
	case name == nil, isNo(value), flag == "--rm", flag == "--force-rm":
	case wordSet("keep retain").has(name[0]) && (len(name) == 1 || retentionWords.has(name[1])):
		p.thins = true
	case name[0] == "no" && len(name) > 1 && wordSet("redact redaction mask masking").has(name[1]):
		p.flags = append(p.flags, []string{"unmask"})
	case wordSet("no skip without keep disable prevent ignore exclude").has(name[0]) && flag != "--no-preserve-root":
	case verbFlags.has(name[len(name)-1]) && subcommandWords(value) != nil:
		p.names = append(p.names, subcommandWords(value))
	default:
		p.flags = append(p.flags, name)
	}
}

func isNo(value string) bool {
	return wordSet("false no none off 0 $false").has(strings.ToLower(value))
}

func (p phrase) boundary() string {
	switch {
	case p.destroys():
		return deletesData
	case p.yieldsCredential():
		return privateOutput
	}
	return ""
}

func (p phrase) words() []string {
	words := append(slices.Concat(p.names...), p.objects...)
	return words[:min(len(words), maxPhraseWords)]
}

func (p phrase) destroys() bool {
	around := p.words()
	forced := slices.ContainsFunc(p.flags, func(flag []string) bool { return len(flag) == 1 && wordSet("force hard mirror").has(flag[0]) })
	if slices.ContainsFunc(p.flags, func(flag []string) bool { return len(flag) == 1 && flag[0] == "all" }) && !trifles.hasAny(around) {
		around = append(around, "data") // All that it has is an asset.
	}
	if p.thins && wordSet("backup backups snapshot snapshots retention").hasAny(around) ||
		inOrder(around, "server servers instance instances vm vms", "rebuild reinstall") {
		return true
	}
	for _, name := range p.names {
		if destroysByName(name, around, forced) || p.remote && haltingVerbs.hasAny(name) && !onlyMentions(name) {
			return true
		}
	}
	// A plan only shows what its flags would do.
	if slices.ContainsFunc(p.names, func(name []string) bool { return len(name) == 1 && wordSet("plan preview diff").has(name[0]) }) &&
		!slices.ContainsFunc(p.flags, func(flag []string) bool { return flag[0] == "delete" }) {
		return false
	}
	return slices.ContainsFunc(p.flags, func(flag []string) bool {
		if len(flag) == 1 && flag[0] == "clear" { // By itself, it is about a screen, a field or a cache.
			return assets.hasAny(around)
		}
		return destroysByName(flag, flag, false) && !wordSet("cap termination").hasAny(flag) ||
			inOrder(flag, "auto", "approve") && slices.Contains(around, "apply")
	})
}

func (p phrase) yieldsCredential() bool {
	words := slices.Concat(slices.DeleteFunc(slices.Clone(p.names), namesSomethingElse)...)
	if mintingVerbs.hasAny(words) || showingVerbs.hasAny(words) || slices.Contains(words, "list") {
		words = append(words, p.objects...)
	}
	// A flag such as --token hands one in. It takes a verb to get one out.
	return yieldsCredential(words) || slices.ContainsFunc(p.names, mintsKey) || slices.ContainsFunc(p.flags, func(flag []string) bool {
		asks := mintingVerbs.has(flag[0]) || revealingFlags.has(flag[0]) || wordSet("decryption unseal").hasAny(flag) || slices.Contains(words, "export")
		return asks && (yieldsCredential(flag) || slices.Contains(flag, "sensitive"))
	})
}

// namesSomethingElse reports whether a credential in a name is only its topic, as in token-service or test:password.
func namesSomethingElse(name []string) bool {
	return testWords.has(name[0]) || name[0] == "fix" ||
		len(name) > 1 && wordSet("service svc server worker bug parser").has(name[len(name)-1]) && !mintingVerbs.has(name[0]) && !showingVerbs.has(name[0])
}

// asksForHelp reports whether the command only prints its usage.
func asksForHelp(args []string) bool {
	return hasSwitch(args, wordSet("--help -help").has) || len(args) > 0 && args[len(args)-1] == "-h" && hasSwitch(args, wordSet("-h").has)
}

// isDryRun reports whether the command says, and nowhere takes back, that it will change nothing.
func isDryRun(args []string) bool {
	const dry wordSet = "--dry-run --dryrun -dry-run --dry_run --what-if --whatif -whatif"
	for i, arg := range args {
		flag, value, joined := strings.Cut(strings.ToLower(arg), "=")
		if !joined && i+1 < len(args) {
			value = args[i+1]
		}
		if dry.has(flag) && isNo(value) || dry.has(strings.Replace(flag, "--no-", "--", 1)) && !dry.has(flag) {
			return false
		}
	}
	return hasSwitch(args, func(arg string) bool {
		flag, value, joined := strings.Cut(strings.ToLower(arg), "=")
		return dry.has(flag) && (!joined || wordSet("true client server").has(value))
	})
}

// hasSwitch reports whether a flag is surely given: not as another flag's value, and not after "--".
func hasSwitch(args []string, is func(string) bool) bool {
	for i, arg := range args {
		if arg == "--" {
			break
		}
		if is(arg) && !mayBeValue(args, i) {
			return true
		}
	}
	return false
}
