package review

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/review/refuse"
)

// The sizes of a page.
const (
	DefaultPageSize = 50
	MaxPageSize     = 200
	// MaxPageBytes bounds the large records on a page, which ends early for it. A single one may be larger.
	MaxPageBytes = 4 << 20
)

// Paging asks for one page of a list.
type Paging struct {
	// Cursor is an earlier page's Next.
	Cursor string
	Limit  int
}

// Page is part of a list, newest first. Next is empty on the last page.
type Page[T any] struct {
	Items []T
	Next  string
}

// Parse checks the paging, and returns where the page starts and how long it is.
func (p Paging) Parse() (before *Position, limit int, err error) {
	if p.Limit < 0 || p.Limit > MaxPageSize {
		return nil, 0, refuse.Invalid("limit is %d. Ask for 1 to %d items, and follow next_cursor for more.", p.Limit, MaxPageSize)
	}
	limit = cmp.Or(p.Limit, DefaultPageSize)
	if p.Cursor == "" {
		return nil, limit, nil
	}
	raw, decodeErr := base64.RawURLEncoding.DecodeString(p.Cursor)
	micros, id, _ := strings.Cut(string(raw), " ")
	at, parseErr := strconv.ParseInt(micros, 10, 64)
	if decodeErr != nil || parseErr != nil || id == "" {
		return nil, 0, ErrBadCursor()
	}
	return &Position{At: time.UnixMicro(at).UTC(), ID: id}, limit, nil
}

// ErrBadCursor is the refusal of a cursor that no list gave out.
func ErrBadCursor() error {
	return refuse.Invalid("cursor is not one that this list gave out. Pass next_cursor unchanged, or leave it out to start again.")
}

// PageOf cuts a list that was read with one item to spare.
func PageOf[T any](items []T, limit int, position func(T) Position) Page[T] {
	if len(items) <= limit {
		return Page[T]{Items: items}
	}
	return Page[T]{Items: items[:limit], Next: position(items[limit-1]).Cursor()}
}

// Cursor starts a page just past this position.
func (p Position) Cursor() string {
	return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%d %s", p.At.UnixMicro(), p.ID))
}

// Fitting is how many of a list's items make a page: limit, or fewer if their sizes pass MaxPageBytes. It is at least one.
func Fitting[T any](items []T, limit int, size func(T) int) int {
	room := MaxPageBytes
	for i, item := range items[:min(limit, len(items))] {
		if room -= size(item); room < 0 && i > 0 {
			return i
		}
	}
	return limit
}
