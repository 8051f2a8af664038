package history

import (
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"

	"github.com/countersign-bot/countersign/review/action"
)

// scriptCall is a call such as tools.exec_command({cmd: "ls"}). Its input is nil if only running the script would tell it.
type scriptCall struct {
	tool  string
	input jsontext.Value
}

// scriptCalls parses a script, and never runs it.
func scriptCalls(script string) ([]scriptCall, error) {
	tree, err := js.Parse(parse.NewInputString(script), js.Options{Inline: true})
	if err != nil {
		return nil, err
	}
	finder := &callFinder{constants: map[*js.Var]jsontext.Value{}, room: 4*len(script) + action.MaxBytes}
	js.Walk(finder, tree)
	return finder.calls, nil
}

type callFinder struct {
	calls     []scriptCall
	constants map[*js.Var]jsontext.Value
	// room bounds the bytes that constants may add, since each can be twice the one before.
	room int
}

func (c *callFinder) Enter(js.INode) js.IVisitor { return c }

func (c *callFinder) Exit(node js.INode) {
	switch n := node.(type) {
	case *js.VarDecl:
		for _, declared := range n.List {
			if name, ok := declared.Binding.(*js.Var); ok && n.TokenType == js.ConstToken {
				c.constants[name] = c.value(declared.Default)
			}
		}
	case *js.CallExpr:
		member, ok := n.X.(*js.DotExpr)
		if !ok {
			return
		}
		if object, ok := member.X.(*js.Var); ok && string(object.Name()) == "tools" {
			call := scriptCall{tool: member.Y.String(), input: jsontext.Value("{}")}
			if len(n.Args.List) > 0 {
				call.input = c.value(n.Args.List[0].Value)
			}
			c.calls = append(c.calls, call)
		}
	}
}

// value returns a literal, or a constant that holds one, as JSON. It is nil for anything else.
func (c *callFinder) value(expression js.IExpr) jsontext.Value {
	switch e := expression.(type) {
	case *js.Var:
		for e.Link != nil {
			e = e.Link
		}
		if c.room -= len(c.constants[e]); c.room >= 0 {
			return c.constants[e]
		}
	case *js.LiteralExpr:
		if e.TokenType == js.StringToken {
			return stringValue(e.Data)
		} else if text := jsontext.Value(strings.ReplaceAll(string(e.Data), "_", "")); text.IsValid() {
			return text
		}
	case *js.TemplateExpr:
		if e.Tag == nil && len(e.List) == 0 {
			return stringValue(e.Tail)
		}
	case *js.ArrayExpr:
		return c.array(e)
	case *js.ObjectExpr:
		return c.object(e)
	}
	return nil
}

func (c *callFinder) array(e *js.ArrayExpr) jsontext.Value {
	items := make([]string, len(e.List))
	for i, element := range e.List {
		if items[i] = string(c.value(element.Value)); items[i] == "" || element.Spread {
			return nil
		}
	}
	return jsontext.Value("[" + strings.Join(items, ",") + "]")
}

func (c *callFinder) object(e *js.ObjectExpr) jsontext.Value {
	members := make([]string, len(e.List))
	for i, property := range e.List {
		value := c.value(property.Value)
		if value == nil || property.Name == nil || property.Name.IsComputed() {
			return nil
		}
		name := property.Name.Literal
		if name.TokenType != js.StringToken {
			name.Data = []byte(`"` + string(name.Data) + `"`)
		}
		members[i] = string(stringValue(name.Data)) + ":" + string(value)
	}
	return jsontext.Value("{" + strings.Join(members, ",") + "}")
}

// stringValue turns a string literal, between any kind of quotes, into JSON.
func stringValue(literal []byte) jsontext.Value {
	var units []uint16
	for rest := string(literal[1 : len(literal)-1]); rest != ""; {
		plain, escape, found := strings.Cut(rest, `\`)
		units, rest = append(units, utf16.Encode([]rune(plain))...), ""
		if found {
			units, rest = appendEscape(units, escape)
		}
	}
	quoted, _ := jsontext.AppendQuote(nil, string(utf16.Decode(units))) // Decode leaves no broken text.
	return quoted
}

// appendEscape reads what follows a backslash. A character with no meaning there stands for itself.
func appendEscape(units []uint16, text string) (_ []uint16, rest string) {
	var digits string
	switch {
	case text == "":
		return units, ""
	case strings.HasPrefix(text, "u{"):
		digits, rest, _ = strings.Cut(text[2:], "}")
	case text[0] == 'u' && len(text) >= 5:
		digits, rest = text[1:5], text[5:]
	case text[0] == 'x' && len(text) >= 3:
		digits, rest = text[1:3], text[3:]
	case text[0] == '\n':
		return units, text[1:]
	case text[0] == '\\':
		return append(units, '\\'), text[1:]
	default:
		if at := strings.IndexByte("nrtbfv0", text[0]); at >= 0 {
			return append(units, uint16("\n\r\t\b\f\v\x00"[at])), text[1:]
		}
		return units, text
	}
	code, _ := strconv.ParseUint(digits, 16, 21) // Such a script would not have started.
	if utf16.IsSurrogate(rune(code)) {
		return append(units, uint16(code)), rest
	}
	return utf16.AppendRune(units, rune(code)), rest
}
