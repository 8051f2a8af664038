package mask

import (
	"path"
	"slices"
	"strings"
)

// intake is how a command treats its standard input.
type intake struct {
	secrecy secrecy
	// accounts says that each line is USER:PASSWORD.
	accounts bool
	// firstLine says that the lines after the first are for another program, as with sudo.
	firstLine bool
	// wary says that the input may also be run or kept, so that only what looks like a password is one.
	wary bool
}

// pipedValues masks what is fed to a command that reads a secret.
func (s *scan) pipedValues(commands []command) {
	fed := slices.ContainsFunc(commands, func(c command) bool { return c.feeds || c.substituted || c.output != "" || c.input.end > 0 })
	if !fed {
		return
	}
	var reader intake
	intakes, wary := make([]intake, len(commands)), false
	for i, c := range commands {
		if producer(c) < 0 {
			intakes[i] = intakeOf(c.words)
			wary = wary || intakes[i].wary
		}
	}
	for i, c := range slices.Backward(commands) {
		if !c.feeds {
			reader = intake{}
		}
		switch {
		case intakes[i].secrecy != public:
			reader = intakes[i]
		case c.substituted && i > 0:
			reader = intakes[i-1]
		case secrecyOfFile(c.output) >= secret:
			reader = intake{secrecy: secrecyOfFile(c.output), wary: true}
		case reader.secrecy == public && c.words[0] == "base64" && len(c.words) <= 3 && !slices.ContainsFunc(c.words, func(w string) bool { return among(w, "-d -D --decode") }):
			reader = intake{secrecy: stored, accounts: true, wary: true}
		}
		if reader.secrecy != public {
			reader.wary = reader.wary || wary
			s.hideFed(c, reader)
		}
	}
}

// secrecyOfFile is what a file's name says of its contents, as with db_password.txt.
func secrecyOfFile(name string) secrecy {
	if name == "" || strings.HasPrefix(name, "/etc/") && path.Base(name) == "passwd" {
		return public
	}
	return secrecyOfWord(strings.TrimSuffix(path.Base(name), ".txt"))
}

// producer returns the place of echo or printf in a command, which may follow a word such as RUN.
func producer(c command) int {
	return slices.IndexFunc(c.words, func(word string) bool { return among(path.Base(word), "echo printf yes Write-Output") })
}

func intakeOf(arguments []string) intake {
	var words []string
	for _, argument := range arguments {
		// `ssh HOST 'sudo -S true'` hands its input on.
		if len(words) > 0 && (slices.Contains(arguments[:min(len(arguments), 3)], "ssh") || among(words[len(words)-1], "-c -lc")) {
			words = append(words, strings.Fields(argument)...)
		} else {
			words = append(words, argument)
		}
	}
	var in intake
	if len(words) == 0 {
		return in
	}
	named, stores, settles, signsIn, sudo := public, false, false, false, false
	for i, word := range words {
		program, next := path.Base(word), ""
		if i+1 < len(words) {
			next = words[i+1]
		}
		sudo = program == "sudo" || sudo && (isFlag(word) || among(words[i-1], "-u -g -p -h -C -D"))
		switch {
		case sudo && (word == "--stdin" || isFlag(word) && !strings.HasPrefix(word, "--") && strings.Contains(word, "S")):
			in.secrecy, in.firstLine = password, true
		case program == "chpasswd":
			in.secrecy, in.accounts, in.firstLine = password, true, false
		case among(word, "passwd smbpasswd vncpasswd htpasswd mkpasswd kinit cryptsetup /usr/bin/passwd"):
			in.secrecy, in.firstLine = password, false
		case program == "ssh-add", i > 0 && (word == "-W" && among(words[0], "psql pg_dump") || word == "-p" && among(words[0], "mysql mysqldump mariadb")):
			in.secrecy, in.firstLine, in.wary = password, true, true
		case program == "su":
			in.secrecy, in.firstLine = password, true
		case isFlag(word):
			in.secrecy = max(in.secrecy, stdinFlag(word, next))
		case opensStore(words, i), i > 0 && among(words[i-1], "pass gopass secret-tool") && saysAny(word, storingVerbs), among(word, "login signin unlock") && i > 0:
			in.secrecy = max(in.secrecy, stored)
		case !among(words[max(0, i-1)], "-m --message --title -t --head"):
			named, stores = max(named, secrecyOfWord(word)), stores || saysAny(word, storingVerbs)
			settles, signsIn = settles || word == "env" && i > 0, signsIn || among(word, "auth authenticate sshpass encrypt_string")
		}
		runs := isShell(program) && !among(next, "-c -lc") || interprets(program)
		in.wary = in.wary || runs || among(program, "su xargs tee at crontab source psql mysql sqlite3 redis-cli")
	}
	switch {
	case named >= secret && stores, in.secrecy != public:
		in.secrecy = max(in.secrecy, named)
	case among(path.Base(words[0]), "grep egrep rg sed awk jq yq git"):
	case named >= secret, stores && (named != public || settles), signsIn:
		in.secrecy, in.wary = max(named, stored), true
	}
	return in
}

// stdinFlag reads flags such as --password-stdin, --with-token and `--passphrase-fd 0`.
func stdinFlag(flag, next string) secrecy {
	if name, value, attached := strings.Cut(flag, "="); attached {
		flag, next = name, value
	}
	fromStdin := among(next, "- @- 0 stdin /dev/stdin fd:0")
	named, says := public, flag == "--with-token" || flag == "--with-api-key"
	for rest, word := lastWord(flag); word != ""; rest, word = lastWord(rest) {
		named, says = max(named, classify(word)), says || word == "stdin"
		if word == "key" || word == "passin" {
			named = max(named, stored)
		}
	}
	if says || fromStdin {
		return named
	}
	return public
}

// hideFed masks what one command of a pipeline puts into it.
func (s *scan) hideFed(c command, reader intake) {
	var lines []span
	if c.input.end > 0 && s.at(c.input.start-1) == '\n' {
		for start, line := range s.lines(c.input.start, c.input.end) {
			if text := strings.TrimLeft(line, " \t+"); text != "" {
				lines = append(lines, span{start + len(line) - len(text), start + len(line)})
			}
		}
	} else if c.input.end > 0 {
		lines = s.escapedLines(c.input)
	} else if first := producer(c); first >= 0 {
		lines = s.printed(c, first, &reader)
	} else if len(c.words) == 1 && c.feeds && quote(s.at(c.starts[0]-1)) && strong(c.words[0]) { // PowerShell pipes a string by itself.
		lines = []span{c.span(0)}
	}
	if reader.firstLine {
		lines = lines[:min(len(lines), 1)]
	}
	for _, line := range lines {
		text := s.text[line.start:line.end]
		if user, _, ok := strings.Cut(text, ":"); reader.accounts && ok && !some(user, blank) {
			line.start += len(user) + 1
		} else if !reader.firstLine {
			line.start += assignment(text)
		}
		value := s.text[line.start:line.end]
		switch {
		case reader.wary && !passwordLike(value), some(value, blank) && (len(lines) > 3 || strings.Contains(value, ": ") || strings.Contains(value, " = ")):
		case s.at(line.end) <= '\r' && c.input.end > 0 && hideableApart(reader.secrecy, value) && !strings.Contains(value, "`") && s.surelyDocument(c.input):
			s.hide(line.start, line.end)
		default:
			s.hideWord(reader.secrecy, line.start, line.end)
		}
	}
}

func (s *scan) surelyDocument(body span) bool { return s.quoting().documents[body.start] }

// printed returns the lines that echo or printf writes. Of printf's, these are its values if it has any.
func (s *scan) printed(c command, program int, reader *intake) (lines []span) {
	first := program + 1
	for first < len(c.words) && among(c.words[first], "-n -e -E -ne -en --") {
		first++
	}
	if path.Base(c.words[program]) == "printf" && first+1 < len(c.words) {
		if strings.HasPrefix(c.words[first], "%s:") && reader.accounts {
			first = len(c.words) - 2
		}
		first++
	} else if len(c.words)-first > 1 {
		// Words that echo joins are one line, which may be a command.
		if line := strings.Join(c.words[first:], " "); reader.wary || commandLike(line) || mayRun(line) {
			return nil
		}
		reader.firstLine = false
	}
	for i := first; i < len(c.words); i++ {
		lines = append(lines, s.escapedLines(c.span(i))...)
	}
	return lines
}

func (s *scan) escapedLines(word span) (lines []span) {
	for line := range strings.SplitSeq(s.text[word.start:word.end], `\n`) {
		if text := strings.TrimSuffix(line, `\r`); text != "" {
			lines = append(lines, span{word.start, word.start + len(text)})
		}
		word.start += len(line) + len(`\n`)
	}
	return lines
}
