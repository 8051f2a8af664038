package main

import (
	"context"
	"fmt"

	"github.com/countersign-bot/countersign/adapters/callback"
)

type secretCmd struct {
	Callback secretCallbackCmd `cmd:"" help:"Print the secret with which receivers check callbacks."`
	Rotate   secretRotateCmd   `cmd:"" help:"Put a new secret in force."`
}

type secretCallbackCmd struct{}

func (secretCallbackCmd) Run(ctx context.Context) error {
	return operate(ctx, func(inst *installation) error {
		fmt.Println(callback.Secret(inst.CallbackKey()))
		return nil
	})
}
