package facts

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/countersign-bot/countersign/review/policy/place"
)

// The sentences that explain the boundary. None of them quotes the action, which may hold secrets.
const (
	forcedDelete   = "This is destructive: it deletes recursively or by force."
	deletesData    = "This is destructive: it deletes or drops data."
	rewritesGit    = "This is destructive: it rewrites history or discards work."
	tearsDown      = "This is destructive: it tears down infrastructure or wipes a disk."
	privateFiles   = "This involves private data: it reaches credentials, keys or personal files."
	privateOutput  = "This involves private data: it reveals credentials or the environment."
	privateSent    = "This involves private data: it sends credentials, keys or personal data."
	cannotBeRead   = "Its effect is uncertain: the command cannot be read before it runs."
	unknownWords   = "Its effect is uncertain: some of its arguments are only known when it runs."
	runsUnseenCode = "Its effect is uncertain: it runs code that is downloaded or piped in."
	twoReadings    = "Its effect is uncertain: its JSON can be read in more than one way."
)

func patterns(list string) func() []place.Pattern {
	return sync.OnceValue(func() []place.Pattern {
		var compiled []place.Pattern
		for _, text := range strings.Fields(list) {
			pattern, err := place.Compile(text)
			if err != nil {
				panic("facts: built-in pattern " + text + ": " + err.Error())
			}
			compiled = append(compiled, pattern)
		}
		return compiled
	})
}

// privatePlaces count even where a wildcard or a recursive read only might reach them.
var privatePlaces = patterns(`
	**/.ssh/** **/.aws/** **/.gnupg/** **/.kube/** **/.azure/** **/.password-store/** **/.env **/.env.* **/.envrc
	**/.netrc **/.pgpass **/.my.cnf **/.npmrc **/.pypirc **/.git-credentials **/.vault-token **/.credentials.json
	**/.docker/config.json **/.cargo/credentials* **/.gem/credentials **/.terraform.d/** **/.terraformrc **/.*_history
	**/.codex/auth.json **/.gemini/oauth_creds.json **/.claude.json **/.m2/settings.xml
	**/.dev.vars **/.s3cfg **/.boto **/.databrickscfg **/.oci/** ~/.config/hub
	~/.ssh ~/.config/gcloud/** ~/.config/gh/** ~/.config/op/** ~/.config/rclone/** ~/.config/google-chrome/**
	~/.config/chromium/** ~/.mozilla/** ~/.thunderbird/** ~/.local/share/keyrings/**
	~/Library/Keychains/** ~/Library/Cookies/** ~/Library/Mail/** ~/Library/Messages/** ~/Library/*/Google/Chrome/**
	/etc/shadow* /etc/gshadow* /etc/ssh/*_key /etc/ssl/private/** /run/secrets/** /var/run/secrets/**
	/proc/**/environ /proc/*/mem /proc/*/root/** /proc/*/cwd/** /proc/*/fd/**`)

var (
	privateNames = wordSet(`id_rsa id_dsa id_ecdsa id_ed25519 credentials credentials.json secrets.json secrets.yaml
		secrets.yml secrets.toml kubeconfig service-account.json .htpasswd terraform.tfstate.backup`)
	privateEndings = wordSet(".pem .key .p12 .pfx .jks .keystore .kdbx .ppk .env .tfstate .tfvars")
	publicEndings  = wordSet(".example .sample .template .dist .pub")
)

func anyPrivate(paths []place.Path) bool { return slices.ContainsFunc(paths, isPrivate) }

func isPrivate(file place.Path) bool {
	name := strings.ToLower(path.Base(file.Text))
	ending := path.Ext(name)
	if !file.IsFile() || publicEndings.has(ending) || strings.HasSuffix(name, ".example.env") {
		return false
	}
	if privateNames.has(name) || privateEndings.has(ending) {
		return true
	}
	return slices.ContainsFunc(privatePlaces(), func(p place.Pattern) bool { return p.Touches(file) != place.No })
}

// startupFiles make other programs run code later, so that changing them is never ordinary work.
var startupFiles = patterns(`**/.git/** **/.husky/** **/.githooks/** **/.gitconfig **/.bashrc **/.bash_profile **/.profile
	**/.zshrc **/.zshenv **/.zprofile **/.mcp.json **/.claude/** **/.codex/** **/.gemini/** **/.cursor/**
	**/.vscode/tasks.json **/.vscode/settings.json **/.config/systemd/** **/.config/autostart/** **/.config/git/**
	**/.bash_aliases **/.zlogin **/.config/fish/** ~/Library/LaunchAgents/**
	~/bin/** ~/go/bin/** ~/.*/bin/** ~/.*/shims/** /usr/local/bin/** /opt/homebrew/bin/**`)

func anyStartup(paths []place.Path) bool {
	return slices.ContainsFunc(paths, func(file place.Path) bool {
		return slices.ContainsFunc(startupFiles(), func(p place.Pattern) bool { return p.Touches(file) != place.No })
	})
}

var destructiveCode = sync.OnceValue(func() *regexp.Regexp {
	const gap = `(\s|/\*.*?\*/)+`
	return regexp.MustCompile(`\bdrop` + gap + `(table|database|schema|index|view|materialized|column|user|role|keyspace|owned)\b` +
		`|\balter` + gap + `table\b[^;]*\bdrop\b|\btruncate` + gap + `["\w]|\bdelete` + gap + `from\b|\bflush(all|db)\b|\.drop(database)?\(|\.deletemany\(` +
		`|\brmtree\b|\brmsync\b|\brm_rf\b|\bremoveall\b|\brm\s+-[a-z]*[rf]`)
})

// destroys reports whether a query or a snippet of code plainly drops or deletes.
func destroys(code string) bool {
	code = strings.ToLower(code)
	for _, hint := range [...]string{"drop", "truncate", "delete", "flush", "rm", "removeall"} {
		if strings.Contains(code, hint) {
			return destructiveCode().MatchString(code)
		}
	}
	return false
}
