package mask

import (
	"bytes"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// maxNesting bounds JSON inside the strings of JSON. What lies deeper is masked as free text.
const maxNesting = 4

// field masks a value whose ends are known: that of a JSON member, a header, a form field or a property.
func (m masker) field(name secrecy, value string) string {
	scheme := schemeLength(value)
	if rest := value[scheme:]; rest != "" && !strings.Contains(rest, markPrefix) && hideable(name, rest) {
		return value[:scheme] + m.mark(rest)
	}
	m.nesting++
	return m.text(value)
}

// level is what is known of the JSON object or array being read.
type level struct {
	// inherited is the secrecy of the member that holds it, and current that of the next value.
	inherited, current secrecy
	// label is the secrecy of the name in {"name": "PASSWORD", "value": "…"}.
	label secrecy
	key   string
	// flag is the last string of an array, if it reads as one.
	flag string
}

// json masks the strings of a JSON object or array in place. Every other byte stays as it is.
func (m masker) json(s string) (string, bool) {
	if trimmed := strings.TrimSpace(s); m.nesting > maxNesting || trimmed == "" || !oneOf(trimmed[0], "{[") {
		return "", false
	}
	return m.jsonValue(s)
}

func (m masker) jsonValue(s string) (string, bool) {
	raw, lenient := []byte(s), jsontext.AllowDuplicateNames(true)
	if !jsontext.Value(raw).IsValid(lenient) {
		return "", false
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(raw), lenient)
	keys, levels := m, []level{{}}
	var out []byte
	written := 0
	for len(levels) > 1 || decoder.InputOffset() == 0 {
		parent, read := decoder.StackIndex(decoder.StackDepth())
		before := int(decoder.InputOffset())
		token, err := decoder.ReadToken()
		if err != nil {
			return "", false
		}
		switch here := &levels[len(levels)-1]; token.Kind() {
		case '{', '[':
			levels = append(levels, level{inherited: here.current, current: here.current})
		case '}', ']':
			levels = levels[:len(levels)-1]
		case '0':
			if number := token.String(); m.personal && m.details(number) != number {
				end := int(decoder.InputOffset())
				out = append(out, s[written:end-len(number)]+`"`+m.details(number)+`"`...)
				written = end
			}
		case '"':
			text := token.String()
			var masked string
			if parent == '{' && read%2 == 0 {
				here.enter(text)
				masked = keys.key(text, s)
			} else {
				if plainWord(here.flag, text) {
					here.current = here.inherited
				}
				masked = m.field(here.current, text)
				here.leave(text, parent == '[')
			}
			if masked != text {
				out = append(out, s[written:before+strings.IndexByte(s[before:], '"')]...)
				// Quoting fails only at broken UTF-8, which it has replaced by then.
				out, _ = jsontext.AppendQuote(out, masked)
				written = int(decoder.InputOffset())
			}
		}
	}
	return string(out) + s[written:], true
}

// key masks a name that is itself a secret. Its mark is numbered, so that no two names become one.
func (m *masker) key(name, document string) string {
	plain := masker{personal: m.personal, nesting: maxNesting + 1}
	if plain.text(name) == name {
		return name
	}
	if m.numbers == nil {
		m.numbers = newNumbering(document)
	}
	plain.numbers = m.numbers
	return plain.text(name)
}

func (l *level) enter(key string) {
	l.key, l.current = strings.ToLower(key), classify(key)
	if l.key == "value" {
		l.current = max(l.inherited, l.label)
	}
}

func (l *level) leave(text string, inArray bool) {
	switch {
	case inArray && strings.HasPrefix(text, "--") && every(text, nameByte): // ["--password", "…"]
		l.current, l.flag = max(l.inherited, classify(text)), text
	case inArray:
		l.current, l.flag = l.inherited, ""
	case l.key == "name" || l.key == "key":
		l.label = classify(text)
	}
}
