package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
)

// closeSession ends a session that a command began, which withdraws the actions that wait in it. But a caller that was
// told to retry may do so from a new process. If comesBack says that of a waiting action, only the session's grants end.
func closeSession(ctx context.Context, api *client.Client, id string, comesBack func(client.Review) bool) error {
	session, err := api.Session(ctx, id)
	switch {
	case client.CodeOf(err) == client.CodeNotFound:
		return nil // The server knows no session that made no call.
	case err != nil || !slices.ContainsFunc(session.Pending, func(r client.Review) bool { return r.Hold != nil && comesBack(r) }):
		return api.EndSession(ctx, id)
	}
	for _, grant := range session.Grants {
		_, revokeErr := api.RevokeGrant(ctx, grant.ID)
		err = errors.Join(err, revokeErr)
	}
	return err
}
