package webhook

import (
	"encoding/base64"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/refuse"
)

// Paging holds the parameters of a list. huma reads only exported embedded structs.
type Paging struct {
	Cursor string `query:"cursor" doc:"An earlier page's next_cursor."`
	Limit  int    `query:"limit" doc:"The most items to return."`
}

type byID struct {
	ID string `path:"id"`
}

type byName struct {
	Name string `path:"name"`
}

type byAgent struct {
	Agent string `query:"agent" doc:"For people: one agent's alone."`
	Paging
}

// duration reads a duration that may be left out.
func duration(name, text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	d, err := time.ParseDuration(text)
	if err != nil {
		return 0, refuse.With(refuse.CodeInvalidRequest, "%s is %.40q. Give a duration with a unit of s, m or h, such as 90s or 24h.", name, text)
	}
	return d, nil
}

// instant reads a time that may be left out.
func instant(name, text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return t, refuse.With(refuse.CodeInvalidRequest, "%s is %.40q. Give a time such as 2027-01-31T09:00:00Z or, for since, a duration such as 24h.", name, text)
	}
	return t, nil
}

// slice pages a short list that the engine gives whole. Without a limit, the page is all the rest.
// The cursor is the name of the item that it starts at.
func slice[T any](items []T, p Paging, name func(T) string) (*client.Page[T], error) {
	if p.Limit < 0 {
		return nil, refuse.With(refuse.CodeInvalidRequest, "limit is %d. Ask for 1 item or more.", p.Limit)
	}
	cursor := func(item T) string { return base64.RawURLEncoding.EncodeToString([]byte(name(item))) }
	if p.Cursor != "" {
		start := slices.IndexFunc(items, func(item T) bool { return cursor(item) == p.Cursor })
		if start < 0 {
			return nil, refuse.With(refuse.CodeInvalidRequest, "cursor names nothing that is still in this list. Leave it out to start again.")
		}
		items = items[start:]
	}
	if p.Limit == 0 || len(items) <= p.Limit {
		return &client.Page[T]{Items: items}, nil
	}
	return &client.Page[T]{Items: items[:p.Limit], NextCursor: new(cursor(items[p.Limit]))}, nil
}
