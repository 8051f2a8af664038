package policy

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const notYAML = "this is not valid YAML: "

func (r *reader) syntaxProblem(source []byte, err error) {
	line, cause := 1, strings.TrimPrefix(err.Error(), "yaml: ")
	if rest, ok := strings.CutPrefix(cause, "line "); ok {
		number, text, _ := strings.Cut(rest, ": ")
		line, _ = strconv.Atoi(number)
		cause = text
	}
	fix := "Check the indentation and brackets from here on, and put quotes around a value that holds `: ` or starts with `*`"
	switch {
	case strings.Contains(cause, "UTF-") || strings.Contains(cause, "control characters"):
		fix = "Save the file as plain UTF-8 text"
	case strings.Contains(cause, "unknown anchor"):
		fix = "Put quotes around a pattern that starts with `*`"
	case strings.Contains(cause, "tab character") || strings.Contains(cause, "cannot start any token") && bytes.Contains(source, []byte("\t")):
		fix = "Indent with spaces, not tabs"
	case bytes.Contains(source, []byte("\u00a0")):
		fix = "Replace the no-break spaces, which come with text copied from a web page, by plain ones"
	case bytes.HasPrefix(source, []byte("```")):
		fix = "Remove the Markdown fence around the policy"
	case strings.Contains(cause, "expected ',' or"):
		fix += ". Between brackets, one with a `?`, a comma or a bracket needs them too"
	}
	r.problems = append(r.problems, Problem{Line: line, Cause: notYAML + cause, Fix: fix, syntax: true})
}

// lineReader hands out one line at a time, and so knows how far a parser has come.
type lineReader struct{ rest []byte }

func (l *lineReader) Read(p []byte) (int, error) {
	if len(l.rest) == 0 {
		return 0, io.EOF
	}
	line, _, _ := bytes.Cut(l.rest, []byte("\n"))
	n := copy(p, l.rest[:min(len(line)+1, len(l.rest))])
	l.rest = l.rest[n:]
	return n, nil
}

// readUntilError gives the text that the parser had read when it failed, and its message. That is empty for good YAML.
func readUntilError(source []byte) (read []byte, message string) {
	lines := &lineReader{source}
	for decoder := yaml.NewDecoder(lines); ; {
		if err := decoder.Decode(&yaml.Node{}); errors.Is(err, io.EOF) {
			return source, ""
		} else if err != nil {
			return source[:len(source)-len(lines.rest)], err.Error()
		}
	}
}

// failingLine is the first line at whose end a file fails as the whole of it does. The parser itself names where
// the enclosing block began, which is all there is to go by for a quote or bracket that was opened far above.
func failingLine(source []byte, named int) int {
	read, message := readUntilError(source)
	lines := bytes.SplitAfter(read, []byte("\n"))
	length, trials := len(read), min(maxTrials, trialBytes/max(len(read), 1))
	for i := len(lines) - 1; i >= 0 && trials > 0; i-- {
		length -= len(lines[i])
		if text := bytes.TrimSpace(lines[i]); len(text) == 0 || text[0] == '#' {
			continue
		}
		if _, without := readUntilError(read[:length]); without != message {
			return i + 1
		}
		trials--
	}
	return named
}

// foldedItems notes each item of a list that stands too far in, and so became the tail of the item above it.
// That is good YAML, but a deny rule would lose both patterns without a word.
func (r *reader) foldedItems(n *yaml.Node) {
	for _, child := range n.Content {
		if n.Kind != yaml.SequenceNode || child.Kind != yaml.ScalarNode || child.Style != 0 || !strings.Contains(child.Value, " - ") {
			r.foldedItems(child)
			continue
		}
		for i := child.Line; i < len(r.lines); i++ {
			next := strings.TrimSpace(r.lines[i])
			if next == "" {
				continue
			}
			if indent := strings.Index(r.lines[i], next); strings.HasPrefix(next, "- ") && indent >= n.Column && n.Style == 0 {
				r.problem(i+1, "Put quotes around the whole value, if it is one", "YAML takes this line for the rest of the value above it")
			}
			break
		}
	}
}
