package facts

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"cel.dev/cel-go/common/types"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/review/action"
)

// MaxJSONDepth is how deep JSON may be nested. Readers differ on what lies deeper.
const MaxJSONDepth = 200

var errTwoReadings = errors.New("the JSON has more than one reading")

// document is decoded JSON, in the shapes that conditions work with.
type document struct {
	value any
	valid bool
	// ambiguous marks JSON that two readers could take differently: keys that repeat or differ only
	// in case, invalid UTF-8, or more after its end.
	ambiguous bool
}

func readDocument(text string) document {
	decoder := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	value, err := readValue(decoder)
	if err != nil {
		return document{ambiguous: errors.Is(err, errTwoReadings)}
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) || !jsontext.Value(text).IsValid() {
		start := strings.TrimSpace(text)[0]
		return document{ambiguous: start == '{' || start == '['}
	}
	return document{value: value, valid: true}
}

func readValue(d *jsontext.Decoder) (any, error) {
	if d.StackDepth() > MaxJSONDepth {
		return nil, errTwoReadings
	}
	token, err := d.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '{':
		return readObject(d)
	case '[':
		return readArray(d)
	case '"':
		return token.String(), nil
	case '0':
		return readNumber(token.String()), nil
	case 'n':
		return nil, nil
	default:
		return token.Kind() == 't', nil
	}
}

// readNumber keeps whole numbers exact, so that a condition can tell two long IDs apart.
func readNumber(text string) any {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n
	}
	if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		return n
	}
	n, _ := strconv.ParseFloat(text, 64) // out of range gives an infinity, which compares as it should
	return n
}

func readArray(d *jsontext.Decoder) (any, error) {
	items := []any{}
	for d.PeekKind() != ']' {
		item, err := readValue(d)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err := d.ReadToken()
	return items, err
}

func readObject(d *jsontext.Decoder) (any, error) {
	object, seen := map[string]any{}, map[string]bool{}
	for d.PeekKind() != '}' {
		token, err := d.ReadToken()
		if err != nil {
			return nil, err
		}
		key := token.String()
		folded := FoldedKey(key)
		if seen[folded] {
			return nil, errTwoReadings
		}
		seen[folded] = true
		if object[key], err = readValue(d); err != nil {
			return nil, err
		}
	}
	_, err := d.ReadToken()
	return object, err
}

// FoldedKey is the same for all the keys that a reader could take for one.
func FoldedKey(key string) string {
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, key)
}

// eachString visits every string in value, with the key that it or its list stands under.
func eachString(key string, value any, visit func(key, text string)) {
	switch v := value.(type) {
	case string:
		visit(key, v)
	case []any:
		for _, item := range v {
			eachString(key, item, visit)
		}
	case map[string]any:
		for _, k := range slices.Sorted(maps.Keys(v)) {
			eachString(k, v[k], visit)
		}
	}
}

// FieldNames lists what a condition can ask of `action`.
func FieldNames() []string {
	return strings.Fields("body command current cwd form headers host input json kind method needs path proposed query server tool url")
}

// Fields returns `action` for conditions. Text that does not apply is empty. The parsed fields
// (json, form, input) are missing where they cannot be trusted, so that using them is an error.
func (f *Facts) Fields() map[string]any {
	a, p := f.action, f.Parts[0]
	headers := map[string]string{}
	for name, value := range a.Headers {
		headers[strings.ToLower(name)] = value
	}
	fields := map[string]any{
		"kind": string(a.Kind), "command": a.Command, "cwd": a.Cwd, "method": strings.ToUpper(a.Method),
		"url": a.URL, "headers": headers, "current": a.Current, "proposed": a.Proposed,
		"needs": f.Needs, "host": "", "path": "", "tool": a.Tool, "server": a.Server,
	}
	readable := a.BodyEncoding == "" && a.LargeBody == nil
	if readable {
		fields["body"] = a.Body
	}
	switch a.Kind {
	case action.HTTP:
		fields["host"], fields["path"] = p.Hosts[0], p.Paths[0].Text
		if u, err := url.Parse(a.URL); err == nil {
			setValues(fields, "query", u.RawQuery)
		}
		if a.Tool != "" {
			fields["input"] = readDocument(cmp.Or(string(a.Input), "{}")).value
		}
		if f.document.valid {
			fields["json"] = f.document.value
		} else if readable && strings.Contains(strings.ToLower(headers["content-type"]), "x-www-form-urlencoded") {
			setValues(fields, "form", a.Body)
		}
	case action.Edit:
		fields["path"] = p.Paths[0].String()
	case action.Tool:
		fields["server"], fields["tool"] = splitToolName(a)
		if f.document.valid {
			fields["input"], fields["json"] = f.document.value, f.document.value
		}
	}
	return fields
}

// setValues adds URL-encoded values. Servers disagree on which of two values for a name counts, so
// using such a name is an error.
func setValues(fields map[string]any, field, encoded string) {
	values, err := url.ParseQuery(encoded)
	if err != nil {
		return
	}
	single := map[string]any{}
	for name, list := range values {
		single[name] = list[0]
		if len(list) > 1 {
			single[name] = types.NewErr("%s is given more than once", name)
		}
	}
	fields[field] = single
}
