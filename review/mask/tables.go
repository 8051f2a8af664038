package mask

import (
	"slices"
	"strings"
)

const maxColumns = 64

// header is what the names of a table's columns say of their cells.
type header []secrecy

// headerOf returns nil unless all cells are names, and one of them is a secret's.
func headerOf(cells []string) header {
	if len(cells) < 2 || len(cells) > maxColumns {
		return nil
	}
	h := make(header, len(cells))
	for i, cell := range cells {
		name := strings.Trim(cell, " \t\r\n\"'`*")
		if !every(name, func(c byte) bool { return nameByte(c) || c == ' ' }) || strong(name) {
			return nil
		}
		h[i] = classify(name)
	}
	if slices.Max(h) < secret {
		return nil
	}
	return h
}

// secretsIn finds the cells of a row that stand under a secret's name. A column may also hold words about secrets, which stay.
func (h header) secretsIn(row []string) (found []argument) {
	if len(row) != len(h) {
		return nil
	}
	for i, cell := range row {
		if h[i] >= secret && passwordLike(cell) && !nameInSource(cell) {
			found = append(found, argument{index: i, secrecy: h[i]})
		}
	}
	return found
}

// tables reads CSV and Markdown's tables, where a secret's name heads its column or stands in the cell before it.
func (s *scan) tables() {
	var columns header
	for start, line := range s.lines(0, len(s.text)) {
		first := s.afterDiffMark(start)
		line = line[first-start:]
		row := s.cells(first, line)
		found := columns.secretsIn(row.words)
		// Commas also list names in a sentence, so a name leads to the next cell only in a pair.
		for i := 1; i < len(row.words) && (len(row.words) == 2 || line[0] == '|'); i++ {
			if name := secrecyOfWord(row.words[i-1]); name >= secret && strong(row.words[i]) && !namesMethod(row.words[i]) {
				found = append(found, argument{index: i, secrecy: name})
			}
		}
		if s.hideArguments(row, found); len(row.words) != len(columns) {
			columns = headerOf(row.words)
		}
	}
}

// cells cuts a line into its cells, if it may be a row.
func (s *scan) cells(start int, line string) (row command) {
	separator := ","
	if strings.HasPrefix(line, "|") && strings.HasSuffix(line, "|") {
		separator = "|"
	}
	if count := strings.Count(line, separator); count == 0 || count >= maxColumns || s.kindAt(start) == source || s.kindAt(start) == script {
		return command{}
	}
	for cell := range strings.SplitSeq(line, separator) {
		const padding = " \t\"`"
		row.words = append(row.words, strings.Trim(cell, padding))
		row.starts = append(row.starts, start+len(cell)-len(strings.TrimLeft(cell, padding)))
		start += len(cell) + len(separator)
	}
	return row
}
