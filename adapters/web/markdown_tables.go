package web

import (
	"html/template"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"
)

const (
	// shortCell is the length up to which a cell, such as an amount or a date, stays on one line.
	shortCell = 20
	// From manyColumns on, a phone shows each row as a block of labelled values, if no heading is longer than maxCellLabel.
	manyColumns  = 4
	maxCellLabel = 30
)

// The output of keepAllowed has no attribute on these tags, and no < or > in its text.
var (
	tablePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)<table>.*?</table>`) })
	cellPattern  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)<t[hd]>.*?</t[hd]>`) })
)

// fitTables lets the style sheet show each table of a checked document whole, at any width.
func fitTables(document string) string {
	return tablePattern().ReplaceAllStringFunc(document, fitTable)
}

func fitTable(table string) string {
	var labels []string
	labelled, column := true, 0
	table = cellPattern().ReplaceAllStringFunc(table, func(cell string) string {
		opening, rest, words := cell[:len("<td")], cell[len("<td"):], withoutTags(cell)
		length := utf8.RuneCountInString(words)
		if length > shortCell {
			opening += ` class="long"`
		}
		if strings.HasPrefix(cell, "<th") {
			labels, labelled = append(labels, words), labelled && length <= maxCellLabel
		} else if labelled = labelled && len(labels) >= manyColumns; labelled {
			opening += ` data-label="` + template.HTMLEscapeString(labels[column%len(labels)]) + `"`
			column++
		}
		return opening + rest
	})
	if len(labels) <= 2 {
		return table // It fits any screen.
	}
	return `<div class="scroll table-box" tabindex="0" role="group" aria-label="Table">` + table + `</div>`
}
