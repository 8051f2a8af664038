package mask

import (
	"bytes"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// embeddedJSON masks the JSON objects in other text, such as a plan or `curl -d '{…}'`, as it would mask them alone.
// It leaves out any that a shell could read as something else.
func (m masker) embeddedJSON(s string) string {
	if m.kind == source || !strings.Contains(s, `":`) {
		return s
	}
	raw, around := []byte(s), scan{text: s, kind: m.kind}
	around.findLayout()
	var out strings.Builder
	written := 0
	for i := 0; i < len(s); i++ {
		if s[i] != '{' || !oneOf(around.at(i-1), "\n '`+-") {
			continue
		}
		end := i + jsonLength(raw[i:])
		quotes, quoted := around.enclosing(i)
		literal := quoted && s[quotes.start] == '\'' || !quoted && around.kindAt(i) != script
		if literal && around.kindAt(i) != source && !strings.ContainsAny(s[i:end], "'`$;|&<>()") {
			if masked, ok := m.json(s[i:end]); ok {
				out.WriteString(s[written:i] + masked)
				written = end
			}
		}
		i = max(i, end-1)
	}
	return out.String() + s[written:]
}

// jsonLength measures the object that raw starts with, or as much of it as is valid.
func jsonLength(raw []byte) int {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(raw), jsontext.AllowDuplicateNames(true))
	for {
		if _, err := decoder.ReadToken(); err != nil || decoder.StackDepth() == 0 {
			return int(decoder.InputOffset())
		}
	}
}
