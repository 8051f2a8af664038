package facts

import (
	"path"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/place"
	"github.com/countersign-bot/countersign/review/policy/shell"
)

// fetcher lists the flags of curl or wget that we understand. With any other, such as a proxy or a
// config file, the request may go anywhere.
type fetcher struct {
	plain, valued, method, data, upload, output, header wordSet
}

var (
	curl = fetcher{
		plain: `-s -S -f -L -i -I -v -k -g -N -4 -6 -# --silent --show-error --fail --fail-with-body --location --include --head
			--verbose --insecure --compressed --globoff --no-buffer --no-progress-meter --http1.1 --http2`,
		valued: "-m -A -e -u -r --max-time --connect-timeout --retry --retry-delay --user-agent --referer --user --range --max-redirs -w --write-out",
		method: "-X --request",
		data:   "-d -F --data --data-raw --data-binary --data-urlencode --json --form",
		upload: "-T --upload-file",
		output: "-o --output",
		header: "-H --header",
	}
	wget = fetcher{
		plain:  "-q -S -c -nv -nc --quiet --server-response --continue --spider --no-verbose --no-check-certificate",
		valued: "-T -t -U --timeout --tries --user-agent",
		method: "--method",
		data:   "--post-data --body-data",
		upload: "--post-file --body-file",
		output: "-O -P --output-document --directory-prefix",
		header: "--header",
	}
)

func (f fetcher) takesValue(flag string) bool {
	return f.valued.has(flag) || f.method.has(flag) || f.data.has(flag) || f.upload.has(flag) || f.output.has(flag) || f.header.has(flag)
}

// download reads a curl or wget command as the request that it makes.
func (c *call) download() {
	f, saves := curl, c.program == "wget"
	if saves {
		f = wget
	}
	all, sentBefore := c.files, len(c.script.sent)
	c.files, c.Fetch = nil, true
	for args := c.args; len(args) > 0; args = args[1:] {
		if !strings.HasPrefix(args[0], "-") {
			c.downloadURL(args[0])
			continue
		}
		flag, value, joined := f.split(args[0])
		switch {
		case f.takesValue(flag):
			if !joined && len(args) > 1 {
				args = args[1:]
				value = args[0]
			}
			c.downloadOption(f, flag, value)
			saves = saves && !f.output.has(flag)
		case flag == "-O" || flag == "--remote-name":
			saves = true
		case !f.plain.has(flag):
			if strings.HasPrefix(flag, "--url") {
				c.sendsToken(value)
			}
			c.Fetch = false
		}
	}
	if bodies := c.script.sent[sentBefore:]; len(bodies) > 0 {
		if !c.has(f.method) {
			c.Methods = append(c.Methods, "POST")
		}
		if slices.ContainsFunc(c.Methods, readMethods.has) || c.has("-G --get") {
			c.sendsToken(strings.Join(bodies, " "))
		}
	}
	if saves {
		for _, u := range c.Paths {
			c.saves(path.Base(u.Text))
		}
	}
	for _, file := range c.source.Writes {
		c.script.downloads = append(c.script.downloads, path.Base(file.Text))
	}
	if c.Methods == nil {
		c.Methods = []string{"GET"}
	}
	c.finishRequest()
	c.ReadOnly = c.ReadOnly && !c.writes
	if c.Fetch = c.Fetch && c.Hosts != nil; !c.Fetch {
		c.ReadOnly, c.Vague, c.Operations, c.files = false, true, nil, append(c.files, all...)
		c.Needs = append(c.Needs, needNetwork+c.program)
	}
}

// split skips the plain flags at the start of a group such as -sSLo, and returns the next one.
func (f fetcher) split(word string) (flag, value string, joined bool) {
	if strings.HasPrefix(word, "--") || f.plain.has(word) || len(word) < 2 {
		return strings.Cut(word, "=")
	}
	letters := word[1:]
	for len(letters) > 1 && f.plain.has("-"+letters[:1]) {
		letters = letters[1:]
	}
	if flag = "-" + letters[:1]; len(letters) > 1 && !f.takesValue(flag) && letters != "OL" {
		return word, "", false
	}
	return flag, letters[1:], len(letters) > 1
}

func (c *call) downloadURL(address string) {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	// curl expands braces and brackets itself, and its URL parser differs from ours on backslashes.
	web := strings.HasPrefix(address, "http://") || strings.HasPrefix(address, "https://")
	if !c.request(address) || !web || strings.ContainsAny(address, `{[\`) {
		c.Fetch = false
	}
}

func (c *call) downloadOption(f fetcher, flag, value string) {
	sends := func(file string) {
		c.files = append(c.files, shell.Word{Text: file})
		c.Fetch = false
	}
	switch {
	case f.method.has(flag):
		c.Methods = append(c.Methods, strings.ToUpper(value))
	case f.upload.has(flag):
		c.Methods = append(c.Methods, "PUT")
		sends(value)
	case f.output.has(flag):
		if value != "-" && value != "/dev/null" {
			c.saves(value)
		}
	case f.data.has(flag):
		c.script.sent = append(c.script.sent, value)
		c.readsBody(value)
		if i := strings.IndexAny(value, "@<"); i >= 0 && !strings.ContainsAny(value[:i], `{["`) {
			file, _, _ := strings.Cut(value[i+1:], ";")
			sends(file)
		}
	case strings.HasPrefix(value, "@") || strings.Contains(value, "%output{"):
		sends(strings.TrimPrefix(value, "@"))
	case wordSet("-A -e -U --user-agent --referer").has(flag):
		c.sendsToken(value)
	case f.header.has(flag):
		name, text, _ := strings.Cut(value, ":")
		c.header(name, text)
	}
}

// readsBody flags a body that names a harmful deed or holds a destructive query, outside its prose.
func (c *call) readsBody(body string) {
	doc := readDocument(body)
	if c.deeds(doc.value); !doc.valid {
		c.query("query", body)
	}
	eachString("", doc.value, func(key, text string) {
		if !textFlags.has(lastWord(key)) {
			c.query("query", text)
		}
	})
}

// saves notes a download's file. Only one that lands harmlessly in the workspace leaves it a plain fetch.
func (c *call) saves(name string) {
	c.writes = true
	c.files = append(c.files, shell.Word{Text: name})
	c.script.downloads = append(c.script.downloads, path.Base(name))
	for _, dir := range c.source.Dirs.Known {
		file := place.File(place.Resolve(dir, name), c.script.Workspace, false)
		if c.script.Workspace != "" && !file.Inside && !c.script.isScratch(file) || IsStartup(file) {
			c.Fetch = false
		}
	}
}

// reachesRemote adds the hosts in URLs and in user@host:path operands. If there are none, the host
// is in the program's own settings, and the need takes the name given.
func (c *call) reachesRemote(name string, operands []string) {
	found := false
	for _, operand := range operands {
		host, _, isRemote := strings.Cut(operand, ":")
		if strings.Contains(operand, "://") {
			found = c.request(operand) || found
		} else if at := strings.LastIndexByte(host, '@'); isRemote && (at >= 0 || archivers.has(c.program)) && isHostName(host[at+1:]) {
			c.reach(place.Host(host[at+1:]))
			found = true
		}
	}
	if !found && name != "" {
		c.Needs = append(c.Needs, needNetwork+name)
	}
}

func isHostName(name string) bool {
	return name != "" && len(name) <= maxHostLength &&
		!strings.ContainsFunc(name, func(r rune) bool { return !isAlphanumeric(r) && r != '.' && r != '-' && r != '_' })
}

// ssh finds the host, and the command that runs there.
func (c *call) ssh() {
	const valued wordSet = "-b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w -B"
	args := c.args
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		if last := "-" + args[0][len(args[0])-1:]; len(args) > 1 && len(args[0]) <= 4 && valued.has(last) {
			args = args[1:]
		}
		args = args[1:]
	}
	if len(args) == 0 || strings.Contains(strings.ToLower(c.Command.Text), "command=") {
		c.unreadable()
		return
	}
	if host := args[0][strings.LastIndexByte(args[0], '@')+1:]; isHostName(host) {
		c.reach(place.Host(host))
	} else {
		c.reachesRemote("ssh", args[:1])
	}
	switch remote := slices.DeleteFunc(slices.Clone(args[1:]), func(a string) bool { return a == "--" || a == "-t" }); {
	case len(remote) > 0:
		c.runsScript(strings.Join(remote, " "))
	case c.source.Input != nil:
		c.runsScript(c.source.Input.Text)
	case c.source.Piped:
		c.unreadable()
	}
}
