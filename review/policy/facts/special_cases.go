package facts

import (
	"slices"
	"strings"
)

// The few well-known commands whose words don't tell that they destroy or print a credential.

const passwordStores wordSet = "security pass gopass secret-tool bw lpass keepassxc-cli"

func (c *call) tearsDownQuietly() bool {
	has := func(words wordSet) bool { return words.hasAny(c.operands) }
	switch c.program {
	case "rclone":
		return has("sync move moveto cleanup")
	case "docker", "podman", "nerdctl", "docker-compose":
		return has("down") && c.has("-v --volumes --rmi") || c.operand(0) == "kill"
	case "gsutil":
		return has("rsync") && c.has("-d")
	case "svn", "hg":
		return has("revert strip") || c.has("-C --clean")
	case "journalctl":
		return strings.Contains(c.Command.Text, " --vacuum")
	case "history":
		return c.has("-c")
	case "borg", "flyway":
		return has("compact clean")
	case "ssh-add", "ssh-keygen":
		return wordSet("-D -d -R").hasAny(c.args)
	case "pg_restore":
		return c.has("-c --clean")
	}
	return c.operand(0) == "down" && !taskRunners.has(c.program) || has("down") && c.has("-v --volumes") || has("state") && has("mv push") ||
		has("scale") && (slices.Contains(c.args, "--replicas=0") || inOrder(c.args, "--replicas", "0"))
}

// printsSettings recognises the cloud commands that handle credentials under another name.
func (c *call) printsSettings() bool {
	for _, flag := range c.flags {
		if name := subcommandWords(strings.TrimLeft(flag, "-")); credentialNouns.hasAny(name) && !wordSet("starting next page").has(name[0]) ||
			len(name) == 1 && name[0] == "raw" {
			return true
		}
	}
	switch sub := c.operand(0); c.program {
	case "vault", "op":
		return true
	case "kubectl", "oc":
		// A kind may be written as pods,secrets or as secrets.v1.
		return sub == "whoami" && c.has("-t") || slices.Contains(c.operands, "get") && slices.ContainsFunc(c.operands, func(kinds string) bool {
			return wordSet("secret secrets").hasAny(strings.FieldsFunc(kinds, func(r rune) bool { return strings.ContainsRune(",./", r) }))
		})
	case "terraform", "tofu", "terragrunt":
		// These print sensitive values in the clear.
		return sub == "output" && wordSet("-raw -json").hasAny(c.args) || sub == "state" && c.operand(1) == "pull"
	case "docker", "podman", "docker-compose":
		// It fills in the variables of .env.
		return (sub == "compose" && c.operand(1) == "config" || c.program == "docker-compose" && sub == "config") && !c.has("-q --quiet --services")
	case "az":
		return slices.Contains(c.operands, "create-for-rbac")
	case "heroku":
		return sub == "config" || sub == "config:get"
	case "gh", "glab":
		return sub == "auth" && c.has("-t")
	}
	return false
}

// opensSecretStore recognises the other programs that print what is kept secret.
func (c *call) opensSecretStore() bool {
	sub := c.operand(0)
	switch c.program {
	case "gpg", "gpg2", "sops", "age":
		return c.has("-d --decrypt --export-secret-keys --export-secret-subkeys")
	case "aws-vault", "infisical", "chamber", "keyctl":
		return sub == "export" || showingVerbs.has(sub)
	case "declare", "typeset":
		return c.has("-p") || sub == ""
	case "railway":
		return sub == "variables"
	case "getent":
		return strings.HasSuffix(sub, "shadow")
	}
	return passwordStores.has(c.program) || strings.EqualFold(sub, "env:") // PowerShell's drive of variables
}
