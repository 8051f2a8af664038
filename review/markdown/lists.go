package markdown

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"
)

// An Entry is an item of a list, with the marker that it was written with.
type Entry struct {
	Item   ast.Node
	Marker string
	// Number is 0 for an entry that takes a bullet.
	Number int
	// Spelled says that the Marker has to be shown after the bullet, as with + in a list of changes, or 007.
	Spelled bool
}

// Entries lists a list's items. Each keeps its own number, where Markdown would count on from the first.
// Only those that are all written as 1 are counted.
func Entries(list *ast.List, source []byte) []Entry {
	signed := list.Marker == '+' || slices.ContainsFunc([]ast.Node{list.PreviousSibling(), list.NextSibling()}, func(node ast.Node) bool {
		beside, ok := node.(*ast.List)
		return ok && list.Marker == '-' && beside.Marker == '+'
	})
	var entries []Entry
	allOnes := true
	for item := list.FirstChild(); item != nil; item = item.NextSibling() {
		entry := Entry{Item: item, Marker: string(list.Marker), Spelled: signed}
		if list.IsOrdered() {
			digits := digitsAt(item, source)
			entry.Marker, entry.Spelled, allOnes = digits+entry.Marker, strings.HasPrefix(digits, "0"), allOnes && digits == "1"
			if allOnes {
				entry.Number = len(entries) + 1
			} else if !entry.Spelled {
				entry.Number, _ = strconv.Atoi(digits) // An entry has nine digits at most.
			}
		}
		entries = append(entries, entry)
	}
	return entries
}

// digitsAt is the number that an item is written with. After a tab, the parser puts an item's start up to three bytes too far.
func digitsAt(item ast.Node, source []byte) string {
	const digits = "0123456789"
	start := min(max(item.Pos(), 0), len(source)-1)
	start = max(bytes.LastIndexAny(source[:start+1], digits), 0)
	rest := source[len(bytes.TrimRight(source[:start], digits)):]
	return string(rest[:len(rest)-len(bytes.TrimLeft(rest, digits))])
}
