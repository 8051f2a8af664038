package facts

import (
	"net/url"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/shell"
)

// forge describes the command-line client of a code host. A read goes to that host and to nobody
// else, whichever repository it is about.
type forge struct {
	host string
	// reads are its subcommands, as NOUN:VERB or NOUN.
	reads wordSet
}

var forges = map[string]forge{
	"gh": {"github.com", `pr:view pr:list pr:ls pr:diff pr:checks pr:status issue:view issue:list issue:ls issue:status run:view run:list run:ls
		run:watch workflow:view workflow:list workflow:ls release:view release:list release:ls repo:view repo:list repo:ls label:list label:ls
		cache:list ruleset:list ruleset:view ruleset:check project:list project:view project:item-list project:field-list
		search:issues search:prs search:repos search:commits status`},
	"glab": {"gitlab.com", `mr:view mr:list mr:ls mr:diff mr:approvers mr:issues issue:view issue:list issue:ls ci:list ci:status ci:trace
		release:view release:list repo:view repo:search label:list milestone:list`},
}

// forgeReadFlags pick or format what is read. Others may open a browser, write a file, pick a host or show a token.
const forgeReadFlags wordSet = `--repo --json --jq --template --output --limit --page --per-page --sort --order --color --verbose --compact --raw
	--all --state --status --closed --opened --merged --draft --archived --no-archived --fork --source --visibility --language --topic
	--author --assignee --reviewer --mention --mentions --involves --commenter --user --owner --org --app --group --exclude
	--reviewed-by --review-requested --review --checks --label --not-label --milestone --search --query --match --key --format
	--base --head --branch --source-branch --target-branch --ref --commit --sha --event --created --updated --merged-at --workflow
	--comments --name-only --patch --yaml --watch --interval --required --fail-fast --exit-status --job --attempt --log --log-failed
	--exclude-drafts --exclude-pre-releases`

func isForgeReadFlag(arg string) bool {
	name, _, _ := strings.Cut(arg, "=")
	return !strings.HasPrefix(arg, "--") || arg == "--" || forgeReadFlags.has(name)
}

// readsForge reports whether gh or glab only reads what is no secret.
func (c *call) readsForge() bool {
	f, ok := forges[c.program]
	if !ok || len(c.args) == 0 || !c.filtersSafely() {
		return false
	}
	p, ok := options{valued: "-R --repo"}.leading(c.args)
	noun, verb := p.operand(0), p.operand(1)
	switch {
	case !ok:
		return false
	case noun == "api":
		return c.readsForgeAPI(p.operands[1:])
	case noun == "auth":
		return len(c.args) == 2 && verb == "status" // It masks the token.
	case !f.reads.has(noun+":"+verb) && !f.reads.has(noun) || !every(c.args, isForgeReadFlag):
		return false
	case c.has("-w") && (noun != "run" || verb == "view"): // In a list of runs it picks the workflow.
		return false
	case c.program == "glab" && noun == "repo" && c.has("-F --output"): // A project's JSON holds its runners' token.
		return false
	}
	return f.staysHome(c.args, noun)
}

var filterEnvironment = lazyPattern(`\$\s*ENV\b|(^|[^.\w"])env\b`)

// filtersSafely holds a --jq filter that reads the environment.
func (c *call) filtersSafely() bool {
	for i, arg := range c.args {
		filter, joined := strings.CutPrefix(arg, "--jq=")
		if short := shortFlagValue(arg, 'q'); short != "" {
			filter, joined = short, true
		}
		if !joined && (i == 0 || c.args[i-1] != "--jq" && !endsInShortFlag(c.args[i-1], 'q')) {
			continue
		}
		if c.dropFile(filter); filterEnvironment().MatchString(filter) {
			c.flag(privateOutput)
		}
		if slices.Contains(c.Command.Globs, arg) && !isLiteralFilter(filter) {
			return false
		}
	}
	return true
}

// shortFlagValue returns what follows a letter in a group of one-letter flags, as in -cq.title.
func shortFlagValue(arg string, letter byte) string {
	if at := strings.IndexByte(arg, letter); at > 0 && arg[0] == '-' && arg[1] != '-' {
		return strings.TrimPrefix(arg[at+1:], "=")
	}
	return ""
}

func endsInShortFlag(arg string, letter byte) bool {
	return isFlag(arg) && arg[1] != '-' && arg[len(arg)-1] == letter
}

// staysHome reports whether no argument points the client at another host, as a URL or as HOST/OWNER/REPO.
func (f forge) staysHome(args []string, noun string) bool {
	for i, arg := range args {
		before, value, isRepository := "", arg, noun == "repo" && !isFlag(arg)
		if i > 0 {
			before = args[i-1]
		}
		if joined, ok := strings.CutPrefix(arg, "--repo="); ok {
			value, isRepository = joined, true
		} else if joined := shortFlagValue(arg, 'R'); joined != "" {
			value, isRepository = joined, true
		}
		switch {
		case before == "--repo" || endsInShortFlag(before, 'R') || isRepository && !wordSet("--json --jq -q --template").has(before):
			if !f.ownsRepository(value) {
				return false
			}
		case isURL(arg) && noun != "search" && !strings.HasPrefix(arg, "https://"+f.host+"/"):
			return false
		}
	}
	return true
}

func (f forge) ownsRepository(name string) bool {
	rest, hosted := strings.CutPrefix(strings.TrimPrefix(name, "https://"), f.host+"/")
	first, _, nested := strings.Cut(rest, "/")
	return isMadeOf(rest, "-_./") && (hosted || strings.Count(rest, "/") < 2 && (!nested || !strings.Contains(first, ".")))
}

var forgeAPIOptions = options{"-i --include --paginate --slurp --silent", "-X --method -H --header -q --jq -t --template -f --raw-field -F --field --cache"}

// readsForgeAPI reports whether a call of the API is a GET of the project's work, or a GraphQL query.
func (c *call) readsForgeAPI(args []string) bool {
	p, ok := forgeAPIOptions.parse(args)
	fields := p.values("-f --raw-field -F --field")
	fromFile := func(field string) bool { return strings.Contains(field, "=@") }
	if !ok || len(p.operands) != 1 || slices.ContainsFunc(p.values("-F --field"), fromFile) || !every(p.values("-H --header"), picksFormat) {
		return false
	}
	methods := p.values("-X --method")
	if p.operand(0) == "graphql" {
		return every(methods, wordSet("GET POST").has) && fields != nil && every(fields, c.onlyQueries)
	}
	// Fields make it a POST, unless the method is given.
	return every(methods, wordSet("GET get HEAD").has) && (fields == nil || methods != nil) && c.readsEndpoint(p.operand(0))
}

func picksFormat(header string) bool {
	name, _, _ := strings.Cut(strings.ToLower(header), ":")
	return wordSet("accept x-github-api-version").has(name)
}

// privateToForge are the words by which an API names credentials, settings that hold them, and personal data.
const privateToForge wordSet = credentialNouns + ` tokens key keys variable variables hook hooks webhook webhooks email emails
	identities saml scim audit gist gists`

// onlyQueries reports whether a field of a GraphQL request changes nothing, and asks for nothing private.
func (c *call) onlyQueries(field string) bool {
	for i, text := range strings.Split(field, `"`) {
		if i%2 == 1 && strings.Contains(text, ":") {
			c.files = append(c.files, shell.Word{Text: text}) // As in object(expression: "HEAD:FILE").
		}
	}
	names := strings.FieldsFunc(field, func(r rune) bool { return !isAlphanumeric(r) && r != '_' })
	return !strings.Contains(field, `\u`) && !slices.ContainsFunc(names, func(name string) bool {
		return wordSet("mutation subscription").has(strings.ToLower(name)) || privateToForge.hasAny(nameWords(name))
	})
}

const (
	// projectResources are what may be read beneath a repository's address.
	projectResources wordSet = `pulls issues comments commits compare branches tags releases labels milestones contents readme license languages
		contributors topics forks git statuses status check-runs check-suites deployments assignees rulesets rules stats discussions
		merge_requests pipelines jobs repository`
	actionsResources wordSet = "runs jobs workflows artifacts caches"
)

func (c *call) readsEndpoint(endpoint string) bool {
	address, _, _ := strings.Cut(strings.TrimPrefix(endpoint, "/"), "?")
	plain, err := url.PathUnescape(address)
	if err != nil || isURL(endpoint) || strings.ContainsAny(plain, `#%\`) || slices.Contains(strings.Split(plain, "/"), "..") {
		return false
	}
	segments := parsed{operands: strings.Split(address, "/")}
	at := 3
	switch top := segments.operand(0); {
	case top == "projects" && c.program == "glab":
		at = 2
	case top == "repos" && c.program == "gh":
	case top == "users" || top == "orgs":
		return len(segments.operands) == 2 || len(segments.operands) == 3 && segments.operand(2) == "repos"
	default:
		return top == "search" && c.program == "gh" && wordSet("issues repositories commits").has(segments.operand(1)) ||
			wordSet("user rate_limit").has(address)
	}
	// It may name a file of the repository, which is as private there as here.
	c.files = append(c.files, shell.Word{Text: strings.TrimSuffix(strings.TrimSuffix(plain, "/raw"), "/blame")})
	switch resource := segments.operand(at); resource {
	case "":
		return c.program == "gh" && len(segments.operands) <= at
	case "actions": // Unlike a log, what a job left behind is not masked.
		return actionsResources.has(segments.operand(at+1)) && !slices.Contains(strings.Split(plain, "/")[at:], "zip")
	default:
		return projectResources.has(resource) && (resource == "contents" || !(privateToForge + " artifacts").hasAny(strings.Split(plain, "/")[at:]))
	}
}
