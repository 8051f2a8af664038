package cli

import (
	"context"
	"os"
	"path/filepath"

	"github.com/countersign-bot/countersign/adapters/webhook"
	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/cmd/countersign/server"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage"
)

// keyDesk is where the key commands do their work: a server's API, or its database.
type keyDesk interface {
	CreateKey(ctx context.Context, k client.KeyRequest) (*client.Key, error)
	Keys(ctx context.Context, p client.Paging) (*client.Page[client.Key], error)
	RevokeKey(ctx context.Context, agent string, harnessOnly bool) error
}

// atKeyDesk runs a command with the person's token if they have one and no database is here, and else as the operator.
func atKeyDesk(ctx context.Context, command func(keyDesk) error) error {
	if os.Getenv(tokenVariable) != "" && !databaseIsHere() {
		return command(connect(tokenVariable))
	}
	return operate(ctx, func(inst *server.Installation) error { return command(operatorKeys{inst}) })
}

func databaseIsHere() bool {
	s, err := server.LoadSettings()
	if err != nil || s.DatabaseURL != "" {
		return true // Opening it reports bad settings.
	}
	_, err = os.Stat(filepath.Join(s.DataDir, storage.FileName))
	return err == nil
}

type operatorKeys struct{ inst *server.Installation }

func (o operatorKeys) CreateKey(ctx context.Context, k client.KeyRequest) (*client.Key, error) {
	made, err := o.inst.CreateKey(ctx, identity.Operator(), webhook.KeySpec(k))
	if err != nil {
		return nil, err
	}
	return webhook.WireNewKey(made), nil
}

func (o operatorKeys) Keys(ctx context.Context, _ client.Paging) (*client.Page[client.Key], error) {
	keys, err := o.inst.Identity().Keys(ctx, identity.Operator())
	all := &client.Page[client.Key]{}
	for _, key := range keys {
		all.Items = append(all.Items, webhook.WireKey(key))
	}
	return all, err
}

func (o operatorKeys) RevokeKey(ctx context.Context, agent string, harnessOnly bool) error {
	return o.inst.RevokeKey(ctx, identity.Operator(), agent, harnessOnly)
}
