package facts

import (
	"slices"
	"strings"
)

// statusQuery is a way to ask a program for the state of what it runs. None prints an environment
// or a secret, and none of its options picks a server.
type statusQuery struct {
	programs wordSet
	// verbs are its subcommands, with a colon between two words, or after one that nothing may follow.
	verbs wordSet
	options
}

const (
	containerPrograms wordSet = "docker podman nerdctl"
	clusterScope      wordSet = "-n --namespace --context"
)

var (
	containerListing = options{
		"-a -q -l -s -v --all --quiet --latest --size --digests --no-stream --verbose --services --short",
		"-f -n --filter --format --last --status",
	}
	statusQueries = [...]statusQuery{
		{containerPrograms, `ps images version info stats port container:ls container:list container:ps container:stats container:port image:ls
			image:list volume:ls volume:list network:ls network:list system:df system:info context:ls context:show buildx:ls buildx:version
			service:ls service:ps stack:ls stack:ps node:ls pod:ps pod:ls machine:ls machine:list`, containerListing},
		{"kubectl oc", `version cluster-info: api-resources api-versions explain top rollout:status auth:can-i config:current-context
			config:get-contexts events`, options{"-A -w --all-namespaces --watch --client --short --containers --no-headers --list --recursive",
			clusterScope + " -l --selector --sort-by --timeout --for"}},
		{"helm", "list ls history version", options{"-A -a -q --all-namespaces --all --short --deployed --failed --pending",
			"-n -o -f --namespace --kube-context --output --filter --max"}},
		{"systemctl", "status is-active is-enabled is-failed is-system-running list-units list-unit-files list-timers list-sockets list-dependencies",
			options{"-a -l -q --all --full --quiet --user --system --failed --no-pager --no-legend --plain", "-t --type --state"}},
		{"minikube colima supervisorctl", "status", options{}},
		{"kind", "get:clusters get:nodes", options{}},
		{"k3d", "cluster:list node:list", options{}},
		{"pm2", "list ls status", options{}},
		{"ollama", "list ls ps", options{}},
		{"brew", "list ls leaves services:list", options{switches: "-1 --versions --formula --cask"}},
	}
)

// readsStatus reports whether the command only reads the state of the project's forge, packages or services.
func (c *call) readsStatus() bool {
	switch p := c.program; {
	case len(c.args) == 0 || c.mayGainFlags():
		return false
	case p == "docker-compose" || p == "podman-compose":
		return c.listsServices(c.args)
	case containerPrograms.has(p) && c.args[0] == "compose":
		return c.listsServices(c.args[1:])
	case p == "tmux":
		return listsTerminals(c.args)
	case p == "npm":
		return c.looksUpPackage()
	case p == "brew" && wordSet("info search").has(c.args[0]):
		return every(c.args, packageName().MatchString) // A name with a slash would fetch that tap.
	case p == "service":
		return len(c.args) == 2 && isMadeOf(c.args[0], "-_.") && c.args[1] == "status"
	}
	return c.readsForge() || (c.program == "kubectl" || c.program == "oc") && listsWorkloads(c.args) ||
		slices.ContainsFunc(statusQueries[:], func(q statusQuery) bool { return q.programs.has(c.program) && q.matches(c.args) })
}

func (q statusQuery) matches(args []string) bool {
	// Before the verb, docker's flags have other meanings.
	if q.programs == containerPrograms && isFlag(args[0]) {
		return false
	}
	// Where a switch stands before a verb, most of these programs take that verb for its value, and run the next word.
	before := options{valued: q.valued}
	if q.programs == "systemctl" {
		before = q.options
	}
	p, ok := before.leading(args)
	verb := p.operand(0)
	return ok && q.accepts(args) && !slices.ContainsFunc(args, isURL) &&
		(q.verbs.has(verb) && !strings.Contains(verb, ":") || q.verbs.has(verb+":"+p.operand(1)))
}

func isURL(word string) bool { return strings.Contains(word, "://") }

// listsServices reads docker compose, which loads the project's files. One of those may come from a URL.
func (c *call) listsServices(args []string) bool {
	p, ok := options{valued: "-f -p --file --project-name --profile"}.leading(args)
	return ok && wordSet("ps ls images port version").has(p.operand(0)) && containerListing.accepts(p.operands[1:]) &&
		every(p.values("-f --file"), func(file string) bool { return file != "-" && isMadeOf(file, "-_./") }) && c.startsInside()
}

// workloadKinds hold no secrets in what their tables show.
const workloadKinds wordSet = `all po pod pods deploy deployment deployments rs replicaset replicasets sts statefulset statefulsets ds daemonset
	daemonsets job jobs cj cronjob cronjobs svc service services ep endpoints endpointslices ing ingress ingresses no node nodes ns namespace
	namespaces ev event events pv persistentvolumes pvc persistentvolumeclaims sc storageclass storageclasses hpa horizontalpodautoscalers
	pdb poddisruptionbudgets netpol networkpolicy networkpolicies crd crds customresourcedefinitions quota resourcequota resourcequotas
	gateway gateways httproute httproutes route routes`

func isWorkloadKind(name string) bool {
	kind, group, grouped := strings.Cut(name, ".")
	return workloadKinds.has(kind) && (!grouped || wordSet("apps batch networking.k8s.io").has(group))
}

var workloadListing = options{
	"-A -w --all-namespaces --watch --no-headers --show-labels --show-kind --ignore-not-found",
	clusterScope + " -l -L -o --selector --field-selector --label-columns --output --sort-by --request-timeout",
}

// listsWorkloads reads kubectl get. Whole objects, as -o yaml prints them, hold their containers' environments.
func listsWorkloads(args []string) bool {
	p, ok := workloadListing.parse(args)
	first, _ := options{valued: clusterScope}.leading(args)
	if !ok || len(p.operands) < 2 || first.operand(0) != "get" || !every(p.values("-o --output"), showsNoSpec) {
		return false
	}
	for i, operand := range p.operands[1:] {
		if kinds, _, named := strings.Cut(strings.ToLower(operand), "/"); (named || i == 0) && !every(strings.Split(kinds, ","), isWorkloadKind) {
			return false
		}
	}
	return true
}

var statusPath = lazyPattern(`^jsonpath=\{(\.items\[[*\d]+\])?\.(metadata\.(name|namespace)|status\.[\w.\[\]*]+)\}$`)

func showsNoSpec(output string) bool {
	return output == "wide" || output == "name" || statusPath().MatchString(output)
}

// terminalField matches what a format of tmux may name. Other formats run commands or print variables.
var terminalField = lazyPattern(`#\{(session|window|pane|client)_\w+\}|#[SIWP]`)

func listsTerminals(args []string) bool {
	p, ok := options{"-a -s", "-t -F"}.parse(args[1:])
	plain := func(arg string) bool { return !strings.ContainsAny(terminalField().ReplaceAllString(arg, ""), "#;") }
	return ok && p.operands == nil && wordSet("ls list-sessions list-windows list-panes list-clients lsw lsp has-session").has(args[0]) && every(args, plain)
}

var packageName = lazyPattern(`^(@[\w.-]+/)?\w[\w.-]*(@[\w.^~*<>=-]+)?$`)

// looksUpPackage reads npm view. It asks the registry that .npmrc names, and that file is private.
func (c *call) looksUpPackage() bool {
	p, ok := options{switches: "--json --parseable --long"}.parse(c.args)
	return ok && wordSet("view info show outdated").has(p.operand(0)) && every(p.operands, packageName().MatchString) && c.startsInside()
}

// listsSockets reports whether lsof, ss or netstat only lists. ss can also close sockets, and "@" makes lsof look up a host.
func (c *call) listsSockets() bool {
	if c.program == "lsof" {
		return !strings.Contains(c.Command.Text, "@") && !slices.ContainsFunc(c.args, func(arg string) bool { return strings.HasPrefix(arg, "-D") })
	}
	return c.operands == nil && options{switches: "-a -e -H -i -l -n -o -p -r -s -t -u -v -w -x -4 -6"}.accepts(c.args)
}
