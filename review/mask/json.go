package mask

import (
	"bytes"
	"iter"
	"slices"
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

// json masks the strings of a JSON object or array in place. Every other byte stays as it is.
func (m masker) json(s string) (string, bool) {
	if trimmed := strings.TrimSpace(s); m.nesting > maxNesting || trimmed == "" || !oneOf(trimmed[0], "{[") {
		return "", false
	}
	return m.jsonValue(s)
}

// node is a JSON value. An object's children are its names and values in turn.
type node struct {
	kind jsontext.Kind
	text string
	span
	children []node
}

func readNode(decoder *jsontext.Decoder, s string) (node, error) {
	before := int(decoder.InputOffset())
	token, err := decoder.ReadToken()
	if err != nil {
		return node{}, err
	}
	n := node{kind: token.Kind(), span: span{len(s) - len(strings.TrimLeft(s[before:], " \t\r\n,:")), int(decoder.InputOffset())}}
	if n.kind != '{' && n.kind != '[' {
		n.text = token.String()
		return n, nil
	}
	for !oneOf(byte(decoder.PeekKind()), "}]") {
		child, err := readNode(decoder, s)
		if err != nil {
			return node{}, err
		}
		n.children = append(n.children, child)
	}
	_, err = decoder.ReadToken()
	return n, err
}

func (n node) members() iter.Seq2[node, node] {
	return func(yield func(node, node) bool) {
		for i := 0; i+1 < len(n.children) && yield(n.children[i], n.children[i+1]); {
			i += 2
		}
	}
}

func (n node) texts() []string {
	texts := make([]string, len(n.children))
	for i, child := range n.children {
		texts[i] = child.text
	}
	return texts
}

func (m masker) jsonValue(s string) (string, bool) {
	raw, lenient := []byte(s), jsontext.AllowDuplicateNames(true)
	if !jsontext.Value(raw).IsValid(lenient) {
		return "", false
	}
	root, err := readNode(jsontext.NewDecoder(bytes.NewBuffer(raw), lenient), s)
	if err != nil {
		return "", false
	}
	d, outer := document{text: s, keys: m}, surroundings{label: m.label}
	if m.label = public; m.kind != source {
		m.kind = unknown
	}
	d.value(m, root, outer)
	return string(d.out) + s[d.written:], true
}

// document is a JSON text being rewritten.
type document struct {
	text    string
	keys    masker
	out     []byte
	written int
}

// surroundings are what the enclosing values say about one.
type surroundings struct {
	// name is the secrecy of its own name, and label that of a name in another field.
	name, label secrecy
	// all makes each member of an object a secret.
	all bool
	// program is what an array holds the arguments of.
	program string
	// key is the name of the member, and columns are those of the table that its arrays are rows of.
	key     string
	columns header
	// resource is the kind of the nearest object that names one.
	resource string
}

func (d *document) write(n node, masked string) {
	if masked != n.text {
		// Quoting fails only at broken UTF-8, which it has replaced by then.
		d.out, _ = jsontext.AppendQuote(append(d.out, d.text[d.written:n.start]...), masked)
		d.written = n.end
	}
}

func (d *document) value(m masker, n node, in surroundings) {
	switch n.kind {
	case '{':
		d.object(m, n, in)
	case '[':
		d.array(m, n, in)
	case '"':
		if listsSecrets(in.key) && strong(n.text) {
			in.label = max(in.label, stored)
		}
		d.write(n, m.field(max(in.name, apart(in.label, n.text)), n.text))
	case '0':
		if in.label == password && len(n.text) >= 4 && every(n.text, digit) {
			d.write(n, m.mark(n.text))
		} else if m.personal {
			d.write(n, m.details(n.text))
		}
	}
}

func (d *document) object(m masker, n node, in surroundings) {
	label, resource, program := max(in.name, in.label), in.resource, ""
	var columns header
	for key, value := range n.members() {
		_, word := lastWord(key.text)
		switch {
		case among(key.text, "kind resource resourceType resource_type") && value.text != "":
			resource = value.text
		case among(word, "command cmd program"):
			program = value.text
		case among(word, "path file filename filepath uri") && value.text != "":
			m.kind = kindOfFile(value.text)
		case among(word, "columns keys names fields headers") && value.kind == '[':
			columns = headerOf(value.texts())
		case among(word, "language lang"):
			m.kind = kindOfLanguage(value.text)
		}
		if roleOf(key.text) == labelRole {
			label = max(label, labelSecrecy(key.text, value.text), pointerSecrecy(resource, value.text))
		}
	}
	for key, value := range n.members() {
		d.write(key, d.keys.key(key.text, d.text))
		inner, own := m, surroundings{name: classify(key.text), label: roleOf(key.text).holds(label, value.text), resource: resource, key: key.text}
		if roleOf(key.text) == valueRole && in.name != public {
			own.name = max(own.name, in.name)
		}
		_, word := lastWord(key.text)
		switch inner.isField = m.kind == unknown && !some(value.text, blank); {
		case value.kind != '{' && value.kind != '[' && numericSecret(key.text, value.text):
			d.write(value, m.mark(value.text))
			continue
		case in.all:
			own.label = storedUnder(key.text)
		case value.kind == '{':
			own.all = secretData(resource, key.text) || key.text == "data" && in.label == stored || key.text == "secrets"
			if kind := kindOfFile(key.text); kind != unknown {
				inner.kind = kind
			}
		case among(word, "command commands cmd script run shell exec"):
			inner.kind, inner.isField = script, false
		case among(word, "rows values data") && value.kind == '[':
			own.columns = columns
		case among(word, "env environment") && value.kind == '[':
			inner.kind = settings
		case among(word, "args argv arguments"):
			own.program = program
		case among(word, "stdin input") && program != "":
			if reader := intakeOf(strings.Fields(program)); !reader.accounts && (!reader.wary || passwordLike(strings.TrimSpace(value.text))) {
				own.label = reader.secrecy
			}
		case among(word, "code source") && m.kind == unknown && some(value.text, blank):
			inner.kind = source
		case kindOfFile(key.text) != unknown && value.kind == '"' && strings.Contains(value.text, "\n"):
			inner.kind = kindOfFile(key.text)
		case among(word, "string dsn url connection"):
			inner.isField = true
		}
		d.value(inner, value, own)
	}
}

func (d *document) array(m masker, n node, in surroundings) {
	words := strings.Fields(in.program)
	first := len(words)
	words = append(words, n.texts()...)
	found := map[int]argument{}
	if len(words) > 1 {
		for _, a := range slices.Concat(listArguments(words), callArguments(in.key, words), in.columns.secretsIn(words)) {
			if a.secrecy != public {
				found[a.index-first] = a
			}
		}
	}
	in.program = ""
	for i, child := range n.children {
		if a, ok := found[i]; ok && child.kind == '"' && hideableApart(a.secrecy, child.text[a.offset:]) {
			d.write(child, m.text(child.text[:a.offset])+m.mark(child.text[a.offset:]))
		} else {
			d.value(m, child, in)
		}
	}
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
