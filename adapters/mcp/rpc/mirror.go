package rpc

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Mirrorable holds the values that a call's Mcp-Param headers may have. Only the tool's schema says which argument
// a header repeats. So it is the outermost argument of the header's name if there is one, and else any.
type Mirrorable struct {
	depthOf map[string]int
	values  map[mirrored]bool
}

// mirrored is a value under its name and depth. Each is also kept under neither.
type mirrored struct {
	name, value string
	depth       int
}

// Mirrorable reads the call's arguments once, for any number of headers.
func (c Call) Mirrorable() *Mirrorable {
	m := &Mirrorable{map[string]int{}, map[mirrored]bool{}}
	decoder := jsontext.NewDecoder(bytes.NewReader(c.Arguments))
	for name := ""; ; {
		depth := decoder.StackDepth()
		parent, read := decoder.StackIndex(depth)
		token, err := decoder.ReadToken()
		switch {
		case err != nil:
			return m
		case parent != '{' || token.Kind() == '}':
		case read%2 == 0:
			if name = plainName(token.String()); m.depthOf[name] == 0 || depth < m.depthOf[name] {
				m.depthOf[name] = depth
			}
		case strings.ContainsRune(`"0tf`, rune(token.Kind())):
			value := token.String()
			if token.Kind() == '0' {
				value = asInteger(value)
			}
			m.values[mirrored{name, value, depth}], m.values[mirrored{value: value}] = true, true
		}
	}
}

// Has reports whether the header Mcp-Param-NAME may have this value.
func (m *Mirrorable) Has(name, value string) bool {
	if name = plainName(name); m.depthOf[name] == 0 {
		return m.values[mirrored{value: value}]
	}
	return m.values[mirrored{name, value, m.depthOf[name]}]
}

// plainName is the same for Tenant-Id, tenant_id and tenantId.
func plainName(name string) string {
	return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(name, "-", ""), "_", ""))
}

// asInteger writes 5.0 and 5e0 as a client writes them in a header.
func asInteger(number string) string {
	if value, err := strconv.ParseFloat(number, 64); err == nil && strings.ContainsAny(number, ".eE") && value == float64(int64(value)) {
		return strconv.FormatInt(int64(value), 10)
	}
	return number
}
