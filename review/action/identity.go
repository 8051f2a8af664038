package action

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const maxDepth = 64

// Canonical returns the identity of a valid action: every field but Explanation.
// The order of JSON keys and of needs, and the letter case of header names, don't count.
// Numbers count as they are written.
func (a Action) Canonical() []byte {
	a.Explanation = ""
	a.Input, a.Params = canonicalJSON(a.Input), canonicalJSON(a.Params)
	headers := make(map[string]string, len(a.Headers))
	for name, value := range a.Headers {
		headers[strings.ToLower(name)] = value
	}
	a.Headers = headers
	// A body sent as another type is read by other rules, under which order can matter.
	mediaType, _, _ := strings.Cut(strings.ToLower(headers["content-type"]), ";")
	if !a.ExactBody && a.BodyEncoding == "" && (mediaType == "" || strings.Contains(mediaType, "json")) {
		a.Body = string(canonicalJSON([]byte(a.Body)))
	}

	out := appendText(nil, string(a.Kind))
	for _, f := range a.fields() {
		switch {
		case f.text != "":
			out = appendText(out, f.name, f.text)
		case len(f.entries) > 0:
			out = appendEntries(appendText(out, f.name), f.entries)
		case f.flag:
			out = appendText(out, f.name)
		}
	}
	out = appendLargeBody(out, a.LargeBody)
	for _, need := range slices.Compact(slices.Sorted(slices.Values(a.Needs))) {
		out = appendText(out, "needs", need)
	}
	out = appendBoundFiles(out, a.BoundFiles)
	return appendDisk(out, a.Disk)
}

// Target returns what the action changes and which version of that it saw, or nil, nil if it names none.
func (a Action) Target() (target, version []byte) {
	if a.Kind == Edit {
		file := path.Clean(a.Path)
		if !path.IsAbs(file) {
			file = path.Join(a.Cwd, file)
		}
		return appendText(nil, string(Edit), file), appendEntries(appendText(nil, a.Current, a.TargetVersion), a.CurrentProperties)
	}
	if a.TargetVersion == "" && a.Disk == nil && len(a.BoundFiles) == 0 {
		return nil, nil
	}
	version = appendBoundFiles(appendDisk([]byte(a.TargetVersion), a.Disk), a.BoundFiles)
	a.TargetVersion, a.Disk, a.BoundFiles = "", nil, boundTargets(a.BoundFiles)
	return a.Canonical(), version
}

// appendText writes each text behind its length, so that no two lists read the same.
func appendText(out []byte, texts ...string) []byte {
	for _, text := range texts {
		out = append(strconv.AppendInt(out, int64(len(text)), 10), ':')
		out = append(out, text...)
	}
	return out
}

func appendEntries(out []byte, entries map[string]string) []byte {
	out = appendText(out, strconv.Itoa(len(entries)))
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		out = appendText(out, name, entries[name])
	}
	return out
}

// canonicalJSON returns anything but strict JSON as it is.
func canonicalJSON(raw []byte) []byte {
	orderMatters, err := inspectJSON(raw)
	if err != nil {
		return raw
	}
	value := jsontext.Value(slices.Clone(raw))
	if err := value.Format(jsontext.ReorderRawObjects(!orderMatters)); err != nil {
		return raw
	}
	return value
}

// inspectJSON accepts one strict JSON value. Order matters in it when two keys of an object
// differ only in letter case, since many readers then take the last.
func inspectJSON(raw []byte) (orderMatters bool, err error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(raw))
	var keys [maxDepth + 1]map[string]bool
	for {
		depth := decoder.StackDepth()
		parent, read := decoder.StackIndex(depth)
		token, err := decoder.ReadToken()
		switch {
		case errors.Is(err, jsontext.ErrDuplicateName):
			return false, fmt.Errorf("a key is repeated after byte %d", decoder.InputOffset())
		case err != nil:
			return false, fmt.Errorf("it is malformed after byte %d", decoder.InputOffset())
		case decoder.StackDepth() > maxDepth:
			return false, errors.New("it is nested too deeply")
		case token.Kind() == '{':
			keys[depth+1] = map[string]bool{}
		case token.Kind() == '"' && parent == '{' && read%2 == 0:
			key := strings.ToLower(strings.ToUpper(token.String()))
			orderMatters = orderMatters || keys[depth][key]
			keys[depth][key] = true
		}
		if decoder.StackDepth() == 0 {
			break
		}
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return false, errors.New("more follows the value")
	}
	return orderMatters, nil
}
