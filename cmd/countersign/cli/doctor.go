package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/cmd/countersign/server"
	"github.com/countersign-bot/countersign/review/visible"
)

type doctorCmd struct{}

func (doctorCmd) Help() string {
	return "It exits with 1 if it finds a problem. Warnings alone leave it at 0."
}

func (doctorCmd) Run(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return printChecks(os.Stdout, server.Examine(ctx))
}

func printChecks(out io.Writer, checks []bot.Check) error {
	var report strings.Builder
	failed := false
	for _, check := range checks {
		mark := "ok  "
		if !check.OK() && check.Warning {
			mark = "warn"
		} else if !check.OK() {
			mark, failed = "FAIL", true
		}
		fmt.Fprintln(&report, mark, visible.Line(check.Name))
		for line := range strings.SplitSeq(check.Problem+"\n"+check.Fix, "\n") {
			if line != "" {
				fmt.Fprintln(&report, "    ", visible.Line(line))
			}
		}
	}
	if _, err := io.WriteString(out, report.String()); err != nil || !failed {
		return err
	}
	return exitStatus(1)
}
