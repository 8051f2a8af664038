package mask

import "strings"

// maxListTail is how far back an item that a diff replaces looks for its flag.
const maxListTail = 8

// calls finds secrets in lists of strings: the arguments of setenv("DB_PASSWORD", "…"), or a program's in an array.
func (s *scan) calls() {
	var previous command
	var columns header
	previousEnd := 0
	for i := 0; i < len(s.text); i++ {
		if !oneOf(s.text[i], "([{") {
			continue
		}
		list, end := s.listAt(i + 1)
		if len(list.words) > 0 {
			callee, link := s.callee(i), strings.Trim(s.text[previousEnd:i], "() ,\r\n\t+")
			found := append(listArguments(list.words), callArguments(callee, list.words)...)
			switch {
			case link == "", len(previous.words) == 0: // a further row, or the first list
			case strings.EqualFold(link, "values"): // INSERT INTO users (name, password) VALUES (…)
				columns = headerOf(strings.Split(s.text[previous.starts[0]:previousEnd], ","))
			case link == "."+callee && saysAny(callee, "fill type keys"): // getByLabel("Password").fill("…")
				found = append(found, argument{secrecy: labelSecrecy("label", previous.words[len(previous.words)-1])})
			default:
				columns = nil
			}
			s.hideArguments(list, append(found, columns.secretsIn(list.words)...))
			previous, previousEnd = list, end
		}
		i = max(i, end-1)
	}
	s.dashedLists()
}

// listAt reads items up to the first that is neither a string nor one word. Words that are names stand as "".
func (s *scan) listAt(i int) (list command, end int) {
	space := func(c byte) bool { return c <= ' ' || s.diff && oneOf(c, "+-") }
	for {
		i = s.while(i, space)
		opening := i
		if s.at(i) == '\\' {
			opening++
		}
		start, text := i, ""
		if closer, ok := s.closerOf(opening); ok {
			start, text = opening+1, s.text[opening+1:max(opening+1, closer-(opening-i))]
			i = closer + 1
		} else if i = s.while(i, func(c byte) bool { return nameByte(c) || c == '/' }); i == start {
			return list, i
		} else if s.kindAt(start) == settings {
			text = s.text[start:i]
		}
		list.words, list.starts = append(list.words, text), append(list.starts, start)
		if i = s.while(i, blank); s.at(i) != ',' {
			return list, i
		}
		i++
	}
}

// callee returns the name before a bracket.
func (s *scan) callee(bracket int) string {
	end := bracket
	if s.at(end-1) == '=' { // auth=("ann", "…")
		end--
	}
	start := end
	for identifier(s.at(start - 1)) {
		start--
	}
	return s.text[start:end]
}

// listArguments adds what the reader of free text finds by itself in a command line: the value of a flag.
func listArguments(words []string) []argument {
	found := secretArguments(words)
	for i := 1; i < len(words); i++ {
		if flag, value := words[i-1], words[i]; strings.HasPrefix(flag, "--") && every(flag, nameByte) && !isFlag(value) && !plainWord(flag, value) {
			found = append(found, argument{index: i, secrecy: classify(flag)})
		} else if flag == "-p" && i > 1 && strong(value) && among(words[1], "login -p") {
			found = append(found, argument{index: i, secrecy: password})
		}
	}
	return found
}

// callArguments reads a name and its value as neighbours, and the password of a call that signs in.
func callArguments(callee string, words []string) (found []argument) {
	sets := saysAny(callee, "set put add setenv putenv getenv setdefault define header property fill store")
	last := len(words) - 1
	for i, word := range words[:last] {
		name, value := secrecyOfWord(strings.TrimPrefix(word, "#")), words[i+1]
		offset := schemeLength(value)
		switch {
		case name == public, name == doubtful && !random(value[offset:]), !passwordLike(value) && (secrecyOfWord(value) >= secret || strings.EqualFold(word, value)):
		case sets && last <= 3 && (name == password || !some(value[offset:], blank)), strong(value[offset:]), passwordLike(value[offset:]) && last == 1:
			found = append(found, argument{index: i + 1, offset: offset, secrecy: name})
		}
	}
	signsIn := saysAny(callee, "auth login authenticate credential credentials") || among(callee, "getConnection UserPassword")
	if name := classify(callee); signsIn && last > 0 && last <= 3 && passwordLike(words[last]) && !nameInSource(words[last]) && !among(words[last], "oauth1 oauth2") {
		found = append(found, argument{index: last, secrecy: password})
	} else if name >= secret && last <= 1 && (passwordLike(words[last]) || last == 0 && name == password && saysAny(callee, "set")) {
		found = append(found, argument{index: last, secrecy: name})
	}
	return found
}

// dashedLists reads a program's arguments in YAML, one to a line.
func (s *scan) dashedLists() {
	if !strings.Contains(s.text, "- ") {
		return
	}
	var list command
	// In a diff, the line that replaces another takes its place in the list.
	var removed int
	flush := func() { s.hideArguments(list, listArguments(list.words)) }
	for start, line := range s.lines(0, len(s.text)) {
		text, mark := line, byte(0)
		if s.diff && line != "" && oneOf(line[0], "+-") {
			text, mark = line[1:], line[0]
		}
		item, ok := strings.CutPrefix(strings.TrimLeft(text, " \t"), "- ")
		if start += len(line) - len(item); len(item) > 1 && quote(item[0]) && item[len(item)-1] == item[0] {
			start, item = start+1, item[1:len(item)-1]
		} else if some(item, blank) {
			ok = false
		}
		switch {
		case !ok:
			flush()
			list, removed = command{}, 0
			continue
		case mark == '+' && removed == 1:
			tail := command{words: list.words[max(0, len(list.words)-maxListTail):], starts: list.starts[max(0, len(list.words)-maxListTail):]}
			s.hideArguments(tail, listArguments(tail.words))
			list.words, list.starts = list.words[:len(list.words)-1], list.starts[:len(list.starts)-1]
		}
		if removed++; mark != '-' {
			removed = 0
		}
		list.words, list.starts = append(list.words, item), append(list.starts, start)
	}
	flush()
}
