package facts

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/place"
)

const (
	// cloudTools act on the systems that their own settings point to.
	cloudTools wordSet = `kubectl oc helm terraform tofu terragrunt pulumi cdk aws gcloud gsutil az gh glab flyctl fly heroku vercel
		netlify wrangler doctl eksctl vault op rclone ansible ansible-playbook serverless firebase supabase stripe`
	// These take a noun before the verb, as in "gh pr create".
	nounFirst       wordSet = "aws az gh glab doctl stripe"
	databaseTools   wordSet = "psql mysql mariadb mysqladmin sqlite3 duckdb mongo mongosh redis-cli cqlsh clickhouse-client sqlcmd bq"
	socketTools     wordSet = "nc ncat netcat socat telnet ftp sftp ping dig nslookup host nmap http https xh aria2c"
	packageManagers wordSet = "npm pnpm yarn bun pip pip3 pipx uv poetry cargo go gem bundle composer apt apt-get yum dnf apk brew twine"
	// packageVerbs make a package manager reach its registry.
	packageVerbs   wordSet = "install i ci add get update upgrade download sync fetch publish unpublish upload push audit outdated view info search"
	containerTools wordSet = "docker podman nerdctl docker-compose kubectl oc"
	teardownVerbs  wordSet = "destroy delete uninstall terminate teardown purge prune drop rm rmi rb drain unpublish wipe flush"
)

// operates handles the programs that act on other systems, and all that we don't know.
func (c *call) operates() {
	if c.ReadOnly || c.Ordinary {
		c.Operations = c.subcommand(1)
		return
	}
	switch p := c.program; {
	case p == "countersign":
		c.countersign()
	case p == "ssh":
		c.ssh()
	case archivers.has(p):
		c.deep, c.writes = true, true
		c.reachesRemote("", c.operands)
		if c.has("--delete --delete-after --delete-before --delete-during --delete-excluded --remove-files --remove-source-files") {
			c.flag(forcedDelete)
		}
	case databaseTools.has(p):
		c.database()
	case socketTools.has(p):
		c.reachesRemote(p, c.operands)
		for _, operand := range c.operands {
			if strings.Contains(operand, ".") && isHostName(operand) {
				c.Hosts = append(c.Hosts, place.Host(operand))
			}
		}
	case cloudTools.has(p) || containerTools.has(p):
		c.infrastructure()
	case packageManagers.has(p):
		c.packages()
	case p == "security" || p == "pass" || p == "secret-tool" || p == "gpg" && c.has("--export-secret-keys --export-secret-subkeys"):
		c.flag(privateOutput)
	default:
		c.reachesRemote("", slices.DeleteFunc(slices.Clone(c.operands), func(o string) bool { return !strings.Contains(o, "://") }))
		c.flagErasure()
	}
	c.launches()
}

// flagErasure goes by the words of a task, such as db:drop or "migrate reset".
func (c *call) flagErasure() {
	words := c.verbs()
	if wordSet("destroy drop wipe purge flush teardown unpublish yank").hasAny(words) ||
		wordSet("db migrate").hasAny(words) && wordSet("reset fresh").hasAny(words) {
		c.flag(deletesData)
	}
}

// subcommand names the operation by the program and its first n arguments, if they are plain words.
func (c *call) subcommand(n int) []string {
	if len(c.args) < n || slices.ContainsFunc(c.args[:n], func(a string) bool { return !isPlainWord(a) }) {
		return nil
	}
	return []string{c.program + " " + strings.Join(c.args[:n], " ")}
}

// verbs returns the words in the arguments that could be subcommands or flags.
func (c *call) verbs() []string {
	var words []string
	for _, arg := range c.args {
		if !strings.ContainsAny(arg, " /.\n") {
			words = append(words, nameWords(arg)...)
		}
	}
	return words
}

func (c *call) infrastructure() {
	words := c.verbs()
	if cloudTools.has(c.program) {
		c.Needs = append(c.Needs, needNetwork+c.program)
	}
	switch {
	case teardownVerbs.hasAny(slices.DeleteFunc(slices.Clone(words), func(w string) bool { return w == "rm" && slices.Contains(c.args, "--rm") })),
		slices.Contains(words, "down") && (c.has("-v --volumes") || c.program == "pulumi"):
		c.flag(tearsDown)
	case privateNouns.hasAny(words) || wordSet("token secretsmanager decryption raw").hasAny(words) || c.program == "vault" || c.program == "op":
		c.flag(privateOutput)
	case wordSet("apply create replace").hasAny(c.operands) && c.takesUnseenInput():
		c.flag(runsUnseenCode)
	}
	if at := slices.IndexFunc(c.args, wordSet("exec run debug").has); at >= 0 && containerTools.has(c.program) {
		c.mayRun(c.source.Words[at+2:])
		return
	}
	switch sub := c.operand(0); {
	case sub == "api" || c.program == "gcloud" || c.program == "az":
		// Their verbs come too late to tell from a name, so only the same words are the same operation.
		if slices.ContainsFunc(c.args, func(a string) bool { return strings.HasSuffix(a, "DELETE") }) {
			c.flag(deletesData)
		}
	case nounFirst.has(c.program) || wordSet("compose container image volume network system rollout config state workspace").has(sub):
		c.Operations = c.subcommand(2)
	default:
		c.Operations = c.subcommand(1)
	}
}

// takesUnseenInput reports whether what the command applies is piped in, or lies at a URL that follows -f.
func (c *call) takesUnseenInput() bool {
	for i, arg := range c.args {
		flag, value, joined := strings.Cut(arg, "=")
		if !joined && i+1 < len(c.args) {
			value = c.args[i+1]
		}
		if wordSet("-f --filename -k --kustomize").has(flag) && strings.Contains(value, "://") {
			return true
		}
	}
	return c.source.Piped && c.source.Input == nil
}

func (c *call) database() {
	if c.program != "sqlite3" && c.program != "duckdb" {
		c.reachesRemote(c.program, slices.DeleteFunc(slices.Clone(c.operands), func(o string) bool { return !strings.Contains(o, "://") }))
	}
	code := strings.Join(c.args, " ")
	if c.source.Input != nil {
		code += "\n" + c.source.Input.Text
	}
	switch {
	case destroys(code) || slices.Contains(c.operands, "drop"):
		c.flag(deletesData)
	case c.source.Piped && c.source.Input == nil:
		c.flag(runsUnseenCode)
	}
}

func (c *call) packages() {
	if packageVerbs.hasAny(c.operands[:min(2, len(c.operands))]) || c.program == "yarn" && len(c.args) == 0 {
		c.reachesRemote("", c.operands)
		c.Needs = append(c.Needs, needNetwork+c.program)
		if c.has("-g --global") {
			c.Needs = append(c.Needs, needHost)
		}
		if packageVerbs.has(c.operand(0)) {
			c.Operations = c.subcommand(1)
		}
	}
	c.flagErasure()
}

// countersign lets an agent talk to people, and sees through the commands that start another.
func (c *call) countersign() {
	switch {
	case len(c.args) > 0 && wordSet("ask clarify get withdraw notify --version --help").has(c.args[0]):
		c.ReadOnly = true
		if !c.has("--env-file") {
			c.files = nil
		}
	case len(c.args) > 1 && (c.args[0] == "plan" || c.args[0] == "policy" && c.args[1] == "check"):
		c.ReadOnly = true
	case wordSet("run wrap").hasAny(c.args):
		c.Literal = false
		c.mayRun(c.source.Words[slices.IndexFunc(c.args, wordSet("run wrap").has)+2:])
	}
}
