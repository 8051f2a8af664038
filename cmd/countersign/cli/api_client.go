package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

const (
	urlVariable   = "COUNTERSIGN_URL"
	keyVariable   = "COUNTERSIGN_KEY"
	tokenVariable = "COUNTERSIGN_TOKEN"
)

// connect takes its secret from the environment alone, because other users can read a command's flags.
func connect(secretVariable string) *client.Client {
	return client.New(cmp.Or(os.Getenv(urlVariable), client.DefaultURL), os.Getenv(secretVariable))
}

func agentClient() (*client.Client, error) {
	if os.Getenv(keyVariable) == "" {
		return nil, errors.New(keyVariable + " is not set: make an agent's key on your account page, or with `countersign key create NAME`")
	}
	return connect(keyVariable), nil
}

func personClient() (*client.Client, error) {
	if os.Getenv(tokenVariable) == "" {
		return nil, errors.New(tokenVariable + " is not set: make your token on your account page, or on the server with `countersign person token NAME`")
	}
	return connect(tokenVariable), nil
}

// withFix adds what to do to an error from a server that can't be reached.
func withFix(err error) error {
	if _, ok := errors.AsType[*client.ConnectionError](err); ok {
		return fmt.Errorf("%w. Start it with `countersign serve`, or set COUNTERSIGN_URL to where it runs", err)
	}
	return err
}

type sessionFlags struct {
	Session string `group:"Session" placeholder:"ID" help:"The session that this belongs to. Plans and grants hold for one session."`
	Turn    string `group:"Session" placeholder:"ID" help:"The turn within that session."`
}

func (f sessionFlags) info() client.SessionInfo {
	return client.SessionInfo{ID: f.Session, Turn: f.Turn}
}

// everyPage joins the pages of a list, up to most items. With 0 it reads them all.
func everyPage[T any](most uint, fetch func(client.Paging) (*client.Page[T], error)) (*client.Page[T], error) {
	const pageSize = 200
	all := &client.Page[T]{}
	for {
		limit := uint(pageSize)
		if most > 0 {
			limit = min(limit, most-uint(len(all.Items)))
		}
		page, err := fetch(client.Paging{Limit: int(limit), Cursor: all.Next()})
		if err != nil {
			return nil, withFix(err)
		}
		all.Items, all.NextCursor = append(all.Items, page.Items...), page.NextCursor
		if all.Next() == "" || most > 0 && uint(len(all.Items)) >= most {
			return all, nil
		}
	}
}
