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
	// manifestManagers remove only what the project's manifest can bring back.
	manifestManagers wordSet = "npm pnpm yarn bun uv poetry cargo bundle composer"
)

// operates handles the programs that act on other systems, and all that we don't know.
func (c *call) operates(guess bool) {
	if c.ReadOnly || c.Ordinary {
		c.Operations = c.subcommand(1)
		return
	}
	words := c.source.Words[1:]
	switch p := c.program; {
	case p == "countersign":
		c.countersign()
	case p == "ssh":
		c.ssh()
	case archivers.has(p):
		c.deep, c.writes = true, true
		c.reachesRemote("", c.operands)
		if c.has("--delete --delete-after --delete-before --delete-during --delete-excluded --remove-files --remove-source-files") &&
			(p != "rsync" || !isDryRun(c.args) && !hasSwitch(c.args, isRsyncDryRun)) {
			c.flag(forcedDelete)
		}
		for _, arg := range c.args {
			// Such as rsync -e, tar --to-command and scp -o ProxyCommand.
			if text := arg[strings.IndexByte(arg, '=')+1:]; strings.Contains(text, " -") {
				c.mayRunText(text)
			}
		}
	case databaseTools.has(p):
		c.database()
	case socketTools.has(p):
		c.socket()
	case cloudTools.has(p) || containerTools.has(p):
		c.infrastructure()
	case packageManagers.has(p):
		c.packages()
	case c.opensSecretStore():
		c.flag(privateOutput)
	default:
		c.reachesRemote("", slices.DeleteFunc(slices.Clone(c.operands), func(o string) bool { return !strings.Contains(o, "://") }))
		if c.tearsDownQuietly() && !asksForHelp(c.args) && !isDryRun(c.args) {
			c.flag(deletesData)
		}
		// The words around a guess have been read as a whole, and a project's tool speaks for itself.
		if !guess && !c.carriesTool() {
			c.readsByMeaning(c.source.Words[0].Text, words)
		}
	}
	c.launches()
}

// carriesTool reports whether the arguments were already read as a command, as those of npx are.
func (c *call) carriesTool() bool {
	return c.script.Parts[len(c.script.Parts)-1] != c.Part && (packageManagers.has(c.program) || wordSet("npx bunx uvx pipenv pdm").has(c.program))
}

func isRsyncDryRun(arg string) bool {
	return isFlag(arg) && strings.Contains(arg, "n") && strings.Trim(arg[1:], "anvzrhiP") == ""
}

func (c *call) socket() {
	c.reachesRemote(c.program, c.operands)
	for _, operand := range c.operands {
		if strings.Contains(operand, ".") && isHostName(operand) {
			c.Hosts = append(c.Hosts, place.Host(operand))
		}
		kind, _, hasValue := strings.Cut(strings.ToLower(operand), ":")
		if !hasValue || !signsIn(kind) {
			c.sendsToken(operand)
		}
		if c.program == "socat" && wordSet("exec system shell").has(kind) {
			c.flag(runsUnseenCode)
		}
	}
	switch {
	case wordSet("nc ncat netcat").has(c.program) && c.has("-e -c --exec --sh-exec"):
		c.flag(runsUnseenCode)
	case !wordSet("http https xh").has(c.program):
	case strings.EqualFold(c.operand(0), "DELETE"):
		c.flag(deletesData)
	case wordSet("POST PUT PATCH").has(strings.ToUpper(c.operand(0))):
		address, _, _ := strings.Cut(c.operand(1), "?")
		if _, urlPath, ok := strings.Cut(strings.Replace(address, "://", "", 1), "/"); ok {
			c.endpoint(urlPath)
		}
	}
}

// subcommand names the operation by the program and its first n arguments, if they are plain words.
func (c *call) subcommand(n int) []string {
	if len(c.args) < n || slices.ContainsFunc(c.args[:n], func(a string) bool { return !isPlainWord(a) }) {
		return nil
	}
	return []string{c.program + " " + strings.Join(c.args[:n], " ")}
}

func (c *call) infrastructure() {
	if cloudTools.has(c.program) {
		c.Needs = append(c.Needs, needNetwork+c.program)
	}
	switch {
	case asksForHelp(c.args):
	case c.tearsDownQuietly() && !isDryRun(c.args):
		c.flag(tearsDown)
	case c.printsSettings():
		c.flag(privateOutput)
	case wordSet("apply create replace").hasAny(c.operands) && c.takesUnseenInput():
		c.flag(runsUnseenCode)
	}
	if at := slices.IndexFunc(c.args, wordSet("exec run debug").has); at >= 0 && containerTools.has(c.program) {
		c.readsByMeaning(c.program, c.source.Words[1:at+1])
		c.mayRun(c.source.Words[at+2:])
		return
	}
	c.readsByMeaning(c.program, c.source.Words[1:])
	switch sub := c.operand(0); {
	case sub == "api" || c.program == "gcloud" || c.program == "az":
		// Their verbs come too late to tell from a name, so only the same words are the same operation.
		if slices.ContainsFunc(c.args, func(a string) bool {
			return strings.HasSuffix(a, "DELETE") || strings.Contains(a, "mutation") && destroys(a)
		}) {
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
	c.readsByMeaning(c.program, c.source.Words[1:])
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
	sub := c.operand(0)
	if slices.Contains(c.operands, "get") && credentialNouns.has(lastWord(c.operand(2))) && sub == "config" {
		c.flag(privateOutput)
	}
	if c.program == "bun" && c.has("-e --eval") {
		c.scanCode(strings.Join(c.operands, " "))
	}
	tidies := sub == "cache" || manifestManagers.has(c.program) && (removingVerbs.has(sub) || wordSet("store pip sync").has(sub)) && !c.has("-g --global")
	if !tidies && !c.carriesTool() {
		c.readsByMeaning(c.program, c.source.Words[1:])
	}
}

// countersign lets an agent talk to people, and sees through the commands that start another.
func (c *call) countersign() {
	verb := slices.IndexFunc(c.args, wordSet("run wrap pause resume").has)
	switch {
	case len(c.args) > 0 && wordSet("ask clarify get withdraw notify --version --help").has(c.args[0]):
		c.ReadOnly = true
		if !c.has("--env-file") {
			c.files = nil
		}
	case len(c.args) > 1 && (c.args[0] == "plan" || c.args[0] == "policy" && c.args[1] == "check"):
		c.ReadOnly = true
	case verb >= 0 && wordSet("pause resume").has(c.args[verb]):
		c.flag(changesPauses) // A policy from before pauses has no rule that denies them.
	case verb >= 0:
		c.Literal = false
		c.mayRun(c.source.Words[verb+2:])
		if c.args[verb] == "wrap" {
			c.wrapsRemote()
		}
	}
}
