package web

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
)

// rowsPerPage is for the grants and the lists in the settings.
const rowsPerPage = 50

// namedPeople is how many people a sentence names before it counts the rest.
const namedPeople = 10

// listing is where a visitor is in a searchable list that is sorted by name.
type listing struct {
	Filters filters
	// First and Next lead to other pages. From and To count from 1, among the Matches.
	First, Next       string
	From, To, Matches int
	// Searchable is false for a list so short that a search would be in the way.
	Searchable bool
	query      url.Values
}

// At is a path with this search and page, so that a form leads back to where it was sent from.
func (l listing) At(path string) string {
	return strings.TrimSuffix(path+"?"+l.query.Encode(), "?")
}

// place is the search and the page in the request's address.
func (v *visit) place() listing {
	l := listing{query: url.Values{}}
	for _, name := range []string{"tab", "q", "cursor"} {
		if value := v.query(name); value != "" {
			l.query.Set(name, value)
		}
	}
	return l
}

// matches reports whether texts hold every word of the search, in any letter case.
func (l listing) matches(texts ...string) bool {
	words := strings.Fields(strings.ToLower(l.query.Get("q")))
	if len(words) == 0 {
		return true
	}
	text := strings.ToLower(strings.Join(texts, " "))
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

// row is an item of a listing. No two have the same key, by which they are sorted.
type row[T any] struct {
	item  T
	key   string
	texts []string
}

// browse picks the page of rows that the request asks for. The cursor is a key, so rows that come and go shift no page.
func browse[T any](v *visit, path string, rows []row[T]) ([]T, listing) {
	const scannable = 10
	l := v.place()
	l.Searchable = len(rows) > scannable || l.query.Has("q")
	l.Filters = v.filtersAt(path)
	l.Filters.Searches = true

	rows = slices.DeleteFunc(rows, func(r row[T]) bool { return !l.matches(r.texts...) })
	slices.SortFunc(rows, func(a, b row[T]) int { return cmp.Compare(a.key, b.key) })
	start, _ := slices.BinarySearchFunc(rows, l.query.Get("cursor"), func(r row[T], cursor string) int { return cmp.Compare(r.key, cursor) })
	if start == len(rows) {
		start = max(0, start-rowsPerPage) // The last page's only row has gone.
	}
	end := min(start+rowsPerPage, len(rows))
	l.From, l.To, l.Matches = start+1, end, len(rows)

	other := v.place()
	if other.query.Del("cursor"); start > 0 {
		l.First = other.At(path)
	}
	if end < len(rows) {
		other.query.Set("cursor", rows[end].key)
		l.Next = other.At(path)
	}
	var page []T
	for _, r := range rows[start:end] {
		page = append(page, r.item)
	}
	return page, l
}
