package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/countersign-bot/countersign/adapters/callback"
	"github.com/countersign-bot/countersign/cmd/countersign/server"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/upkeep"
)

type secretCmd struct {
	Callback secretCallbackCmd `cmd:"" help:"Print the secret with which receivers check callbacks."`
	Rotate   secretRotateCmd   `cmd:"" help:"Put a new secret in force."`
}

type secretCallbackCmd struct{}

func (secretCallbackCmd) Run(ctx context.Context) error {
	return operate(ctx, func(inst *server.Installation) error {
		fmt.Println(callback.Secret(inst.Ledger().CallbackKey()))
		return nil
	})
}

const afterRotation = "Take a new backup, give callback receivers the new `countersign secret callback`, and have permit checkers fetch the key set again. " +
	"The gate's CA is new too: restart the agents behind it, with the new /gate/ca.pem."

type secretRotateCmd struct {
	New             string `placeholder:"FILE" help:"A file with the new secret. It is needed where COUNTERSIGN_SECRET is set; otherwise one is generated."`
	DespiteFindings bool   `help:"Rotate even though the record does not verify. The new secret then vouches for it as it is."`
}

func (secretRotateCmd) Help() string {
	return "Keys, tokens, waiting questions and checkpoints go on working. Held actions, unspent approvals and grants end. Nodes with the old secret stop. If it is interrupted, run it again."
}

func (c secretRotateCmd) Run(ctx context.Context) error {
	s, err := server.LoadSettings()
	switch {
	case err != nil:
		return err
	case s.Secret == "" && c.New != "":
		return errors.New("--new is for a secret in COUNTERSIGN_SECRET. This one is generated, so leave --new out")
	case s.Secret == "":
		return c.rotateGenerated(ctx, s)
	case c.New == "":
		return errors.New("COUNTERSIGN_SECRET is set, so the new secret has to come from you. Save one with `(umask 077; openssl rand -hex 32 > new-secret)`, and pass --new new-secret")
	}
	return c.rotateGiven(ctx, s)
}

func (c secretRotateCmd) rotateGiven(ctx context.Context, s server.Settings) error {
	secret, err := server.ReadSecret(c.New)
	if err != nil {
		return fmt.Errorf("--new: %w", err)
	}
	if len([]rune(secret)) < ledger.MinSecretLength || strings.ContainsAny(secret, "\r\n") || strings.HasPrefix(secret, server.EnvPrefix) {
		return fmt.Errorf("--new: %s has to hold the secret alone, on one line of %d characters or more. Make one with `openssl rand -hex 32`", c.New, ledger.MinSecretLength)
	}
	outcome := "It was rotated already."
	inst, err := s.OpenInstalled(ctx)
	if errors.Is(err, ledger.ErrOtherSecret) {
		s.Secret = secret
		inst, err = s.OpenInstalled(ctx)
	} else if err == nil {
		var rotated upkeep.Rotated
		rotated, err = inst.Upkeep.RotateSecret(ctx, identity.Operator(), secret, c.DespiteFindings)
		outcome = rotated.String()
	}
	if inst != nil {
		err = errors.Join(err, inst.Close())
	}
	if err != nil {
		return err
	}
	fmt.Printf("The secret in %s is in force. %s\nSet COUNTERSIGN_SECRET to it on every node, and start them. Keep the old one for older backups.\n%s\n", c.New, outcome, afterRotation)
	return nil
}

func (c secretRotateCmd) rotateGenerated(ctx context.Context, s server.Settings) error {
	rotated, err := s.RotateGeneratedSecret(ctx, c.DespiteFindings)
	if err != nil {
		return err
	}
	fmt.Printf("A new secret is in force. %s\nStart the server again. Older backups need the old secret, which is now in %s.\n%s\n",
		rotated, filepath.Join(s.DataDir, server.SecretFile+".until-*"), afterRotation)
	return nil
}
