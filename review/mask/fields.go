package mask

import (
	"slices"
	"strings"
)

const (
	maxRecordDepth = 32
	// maxFieldDistance is how far apart a name and its value may stand where nothing else ties them together.
	maxFieldDistance = 400
)

// record is a mapping, an object, a block, a table or an element, as far as indentation and brackets show.
// No parser would do: the text may be a part of a file, a diff of one, or a string in a command.
type record struct {
	parent *record
	// key is the field of the parent that holds it.
	key string
	// column is where its fields start. A record that a bracket or a tag opened has that as opener.
	column int
	opener byte

	label secrecy
	// kind is the value of its field of that name.
	kind string
	// keys are its labels and values so far. One that comes again starts the next record.
	keys     []string
	lastAt   int
	lastMark byte
	// pending is a field whose value has not started yet.
	pending       string
	pendingColumn int
}

func (r *record) complete() bool {
	has := func(wanted role) bool {
		return slices.ContainsFunc(r.keys, func(key string) bool { return roleOf(key) == wanted })
	}
	return has(labelRole) && has(valueRole)
}

// field is a value that its record may show to be a secret.
type field struct {
	in *record
	binding
	// kind is that of the document, for a diff that leaves out the lines between.
	kind string
}

type fieldReader struct {
	*scan
	stack  []*record
	fields []field
	// line is where the line starts, and mark is its + or - in a diff.
	line int
	mark byte
	kind string
}

// pairedValues finds secrets whose name stands in another field.
func (s *scan) pairedValues() {
	if !strings.ContainsAny(s.text, ":=>") {
		return
	}
	r := fieldReader{scan: s, stack: []*record{{}}}
	for i := r.startLine(0); i < len(s.text); {
		i = r.next(i)
	}
	read := 0
	for _, f := range r.fields {
		if f.secrecy = r.secrecyOf(f); f.secrecy != public && f.value >= read {
			read = s.value(f.binding)
		}
	}
}

func (r *fieldReader) secrecyOf(f field) secrecy {
	in, kind := f.in, f.kind
	if in.parent != nil && in.parent.kind != "" {
		kind = in.parent.kind
	}
	if secretData(kind, in.key) || kind == "Secret" && in.key == "literals" || listsSecrets(in.key) && strong(r.scalar(f.value)) {
		return storedUnder(f.name)
	}
	label := max(in.label, classify(in.key))
	if in.parent != nil && roleOf(in.key) == valueRole {
		label = max(label, in.parent.label)
	}
	if label == public {
		return public
	}
	return roleOf(f.name).holds(label, r.scalar(f.value))
}

func (r *fieldReader) top() *record { return r.stack[len(r.stack)-1] }

func (r *fieldReader) push(next record) {
	top := r.top()
	if next.parent = top; next.key == "" {
		next.key = top.pending
	}
	if top.pending = ""; len(r.stack) == maxRecordDepth {
		r.stack = slices.Delete(r.stack, 1, 2)
	}
	r.stack = append(r.stack, &next)
}

func (r *fieldReader) close(opener byte) {
	for n := len(r.stack) - 1; n > 0; n-- {
		if r.stack[n].opener == opener {
			r.stack = r.stack[:n]
			return
		}
	}
}

func (r *fieldReader) next(i int) int {
	switch c := r.text[i]; {
	case c == '\n':
		return r.startLine(i + 1)
	case c == '\\' && r.at(i+1) == 'n':
		return r.startLine(i + 2)
	case c == '\\' && !quote(r.at(i+1)) && r.at(i+1) != '\n':
		return i + 2
	case oneOf(c, "{[("):
		r.push(record{opener: c})
	case oneOf(c, "}])"):
		r.close("{[("[strings.IndexByte("}])", c)])
	case c == '<' && r.at(i+1) == '/', c == '/' && r.at(i+1) == '>':
		r.close('<')
		return i + 2
	case c == '<' && letter(r.at(i+1)):
		name := r.while(i+1, func(c byte) bool { return nameByte(c) || c == ':' })
		if r.at(r.while(name, func(c byte) bool { return !oneOf(c, "<>") })) == '>' && r.at(i-1) != '<' {
			r.push(record{opener: '<', key: r.text[i+1 : name]})
		}
		return name
	case c == '>' && r.top().opener == '<':
		r.elementText(i + 1)
	case nameByte(c):
		return r.word(i)
	}
	return i + 1
}

// startLine follows a line's indentation and dashes, and returns where its first field may start.
func (r *fieldReader) startLine(i int) int {
	rest := r.text[i:]
	if r.mark = 0; strings.HasPrefix(rest, "---") || strings.HasPrefix(rest, "+---") || strings.HasPrefix(rest, " ---") || strings.HasPrefix(rest, "*** ") {
		r.stack, r.kind = []*record{{}}, ""
		return i + 3
	}
	if strings.HasPrefix(rest, "@@") { // What follows a hunk's numbers is a line from above it.
		r.stack = []*record{{}}
		if i += 2; strings.HasPrefix(rest, "@@ -") && digit(r.at(i+2)) {
			i = r.while(r.while(i, func(c byte) bool { return digit(c) || oneOf(c, " +-,") }), func(c byte) bool { return c == '@' })
		}
	} else if r.diff && oneOf(r.at(i), "+-") {
		r.mark = r.at(i)
	}
	r.line = i
	if r.mark != 0 {
		i++
	}
	i = r.while(i, blank)
	if oneOf(r.at(i), "\r\n#") {
		return i
	}
	if table := r.while(i, func(c byte) bool { return nameByte(c) || oneOf(c, "[]") }); r.at(i) == '[' && r.at(table-1) == ']' && oneOf(r.at(table), "\r\n") {
		r.stack = []*record{{key: strings.Trim(r.text[i:table], "[]")}}
		return table
	}
	column, item := i-r.line, r.at(i) == '-' && oneOf(r.at(i+1), " \r\n")
	if top := r.top(); item && r.mark == '+' && top.lastMark == '-' && top.column == column+1 && !top.complete() {
		return i + 1 // This line replaces the item's first.
	}
	for len(r.stack) > 1 && r.top().opener == 0 && r.top().column > column {
		r.stack = r.stack[:len(r.stack)-1]
	}
	if top := r.top(); item {
		r.push(record{column: column + 1})
	} else if top.pending != "" && column > top.pendingColumn {
		r.push(record{column: top.pendingColumn + 1})
	} else if r.at(i) != '{' {
		top.pending = ""
	}
	return i
}

// word reads a field, if one starts here.
func (r *fieldReader) word(start int) int {
	end := r.while(start, nameByte)
	key, after := r.text[start:end], end
	switch rest := r.text[end:]; {
	case key == "patch" && strings.HasPrefix(rest, " secret"), key == "resource" && strings.HasPrefix(rest, ` "kubernetes_secret`), key == "secretGenerator":
		r.kind = "Secret" // as kubectl, Terraform and Kustomize say it
	case key == "resource" && strings.HasPrefix(rest, ` "`), key == "configMapGenerator":
		r.kind = ""
	}
	for after < end+4 && oneOf(r.at(after), `"'\`) {
		after++
	}
	if r.at(after) == ']' && r.top().opener == '[' && r.at(after+1) == '=' { // variable[key]=…
		r.close('[')
		after++
	}
	sign := r.while(after, blank)
	if r.at(sign) == '{' && after > end { // variable "db_password" {
		r.top().pending = key
	}
	if listsSecrets(r.top().key) && r.at(start-1) == ' ' && r.at(start-2) == '-' && oneOf(r.at(sign), "\r\n") { // an item with no name
		r.add(binding{start: start, form: paired, value: start})
	}
	if !oneOf(r.at(sign), ":=") || oneOf(r.at(sign+1), ":=") || r.at(sign) == ':' && r.at(sign+1) == '/' {
		return end
	}
	value := sign + 1
	if r.at(value) == '>' {
		value++
	}
	if sign > after || r.at(sign) == ':' || value > sign+1 {
		value = r.while(value, blank)
	}
	if top := r.top(); oneOf(r.at(value), "\r\n{[#") || strings.HasPrefix(r.text[value:], `\n`) || strings.HasPrefix(r.text[value:], `\r`) {
		top.pending, top.pendingColumn = key, start-r.line
		return value
	}
	r.add(binding{name: key, start: start, form: paired, value: value})
	if text := r.scalar(value); quote(r.at(value)) && r.at(value+len(text)+1) == r.at(value) && !strings.ContainsAny(text, ":=") {
		return value + len(text) + 2 // Its brackets close nothing.
	}
	return value
}

// elementText reads <value>…</value> as a field of the element around it, and as its own element's content.
func (r *fieldReader) elementText(start int) {
	element := r.top()
	end := r.while(start, func(c byte) bool { return !oneOf(c, "<>\n") })
	if end == start || !strings.HasPrefix(r.text[end:], "</"+element.key) {
		return
	}
	b := binding{name: "value", start: start, form: paired, value: start}
	if element.label = max(element.label, classify(element.key)); element.label != public && !among(element.key, "name key label option") {
		r.add(b)
	}
	r.stack, b.name = r.stack[:len(r.stack)-1], element.key
	if b.name == "string" {
		b.name = "value"
	}
	r.add(b)
	r.stack = append(r.stack, element)
}

func (r *fieldReader) add(b binding) {
	in, part := r.top(), roleOf(b.name)
	in.pending = ""
	if b.name == "kind" {
		in.kind = r.scalar(b.value)
		r.kind = in.kind
	}
	if secretData("Secret", in.key) || in.key == "literals" || listsSecrets(in.key) && part == otherRole {
		if before := strings.TrimRight(r.text[max(r.line, b.start-maxNameBytes):b.start], " \t+-\"'\\"); before == "" || oneOf(before[len(before)-1], "{,") {
			r.fields = append(r.fields, field{in, b, r.kind})
		}
		return
	}
	if part == otherRole {
		return
	}
	replaces := r.mark == '+' && in.lastMark == '-' && (in.keys[len(in.keys)-1] == b.name || !in.complete())
	far := len(r.stack) == 1 && len(in.keys) > 0 && b.start-in.lastAt > maxFieldDistance
	if far || len(in.keys) == maxRecordDepth || slices.Contains(in.keys, b.name) && !replaces {
		in = &record{parent: in.parent, key: in.key, column: in.column, opener: in.opener, kind: in.kind}
		r.stack[len(r.stack)-1] = in
	}
	in.keys, in.lastAt, in.lastMark = append(in.keys, b.name), b.start, r.mark
	if part == labelRole {
		label := r.scalar(b.value)
		in.label = max(in.label, labelSecrecy(b.name, label), pointerSecrecy(r.kind, label))
	} else {
		r.fields = append(r.fields, field{in, b, r.kind})
	}
}

// scalar returns the start of the value at a position, without its quotes.
func (s *scan) scalar(i int) string {
	near := scan{text: s.text[:min(len(s.text), i+2*maxNameBytes)]}
	if opening := near.while(i, func(c byte) bool { return c == '\\' }); quote(near.at(opening)) {
		return near.text[opening+1 : near.while(opening+1, func(c byte) bool { return c != s.text[opening] && c != '\\' && c != '\n' })]
	}
	return near.text[i:near.while(i, func(c byte) bool { return bareByte(c) && !oneOf(c, pieceEnds) })]
}
