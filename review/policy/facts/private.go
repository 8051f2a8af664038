package facts

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/countersign-bot/countersign/review/policy/place"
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
	~/AppData/*/GitHub?CLI/** ~/AppData/*/Google/Chrome/** ~/AppData/*/Microsoft/{Credentials,Protect,Vault,Edge}/** ~/AppData/*/Mozilla/**
	~/AppData/*/Thunderbird/** ~/AppData/*/gnupg/** ~/AppData/*/postgresql/pgpass.conf ~/AppData/**/PSReadLine/** ~/_netrc
	~/.{bashrc,bash_profile,bash_login,bash_aliases,profile,zshrc,zshenv,zprofile,zlogin,kshrc,mkshrc,cshrc,tcshrc,login,xonshrc}
	~/.{bashrc,bash_profile,profile,zshrc,zshenv,zprofile}[._~-]*/** ~/.{xprofile,xsessionrc,pam_environment,Renviron,exports,extra,localrc,secrets}/**
	~/.config/fish/{config.fish,fish_variables,conf.d}/** ~/.config/zsh/.z* ~/.config/nushell/*.nu ~/.config/environment.d/**
	~/.oh-my-zsh/custom/*.zsh ~/.local/share/fish/fish_history /etc/environment
	~/Documents/*PowerShell/*profile.ps1 ~/.config/powershell/*profile.ps1
	/etc/shadow* /etc/gshadow* /etc/ssh/*_key /etc/ssl/private/** /run/secrets/** /var/run/secrets/**
	/proc/**/environ /proc/*/mem /proc/*/root/** /proc/*/cwd/** /proc/*/fd/**`)

var (
	privateNames = wordSet(`id_rsa id_dsa id_ecdsa id_ed25519 credentials credentials.json secrets.json secrets.yaml
		secrets.yml secrets.toml kubeconfig service-account.json .htpasswd terraform.tfstate.backup`)
	privateEndings = wordSet(".pem .key .p12 .pfx .jks .keystore .kdbx .ppk .env .tfstate .tfvars")
	publicEndings  = wordSet(".example .sample .template .dist .pub")
)

func anyPrivate(paths []place.Path) bool { return slices.ContainsFunc(paths, IsPrivate) }

// IsPrivate reports whether a file holds credentials, keys or personal data, going by its names.
func IsPrivate(file place.Path) bool { return isPrivateAsSpelled(file) || anyPrivate(file.Others) }

func isPrivateAsSpelled(file place.Path) bool {
	file.Others = nil
	name := strings.ToLower(path.Base(file.Text))
	ending := path.Ext(name)
	if !file.IsFile() || publicEndings.has(ending) || ending == ".env" && publicEndings.has(path.Ext("."+strings.TrimSuffix(name, ending))) {
		return false
	}
	if IsPrivateName(name) {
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

// claudeWorktrees holds checkouts of the project, and none of Claude Code's settings but theirs.
const claudeWorktrees = "/.claude/worktrees/"

func anyStartup(paths []place.Path) bool { return slices.ContainsFunc(paths, IsStartup) }

// IsStartup reports whether a file makes other programs run code later, going by its names.
func IsStartup(file place.Path) bool {
	others := file.Others
	if file.IsFile() && strings.Contains(file.Text, claudeWorktrees) {
		file = place.File(strings.ReplaceAll(file.Text, claudeWorktrees, "/worktrees/"), "", file.Glob)
	} else {
		file.Others = nil
	}
	return slices.ContainsFunc(startupFiles(), func(p place.Pattern) bool { return p.Touches(file) != place.No }) || anyStartup(others)
}

// IsPrivateName reports whether a file of this name, in lower case, is private wherever it lies.
func IsPrivateName(name string) bool {
	return privateNames.has(name) || privateEndings.has(path.Ext(name))
}

// PrivatePlaces returns the patterns of the other private files.
func PrivatePlaces() []place.Pattern { return slices.Clone(privatePlaces()) }

// StartupPlaces returns the patterns of the files that make other programs run code later.
func StartupPlaces() []place.Pattern { return slices.Clone(startupFiles()) }
