package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/countersign-bot/countersign/cmd/countersign/server"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/upkeep"
)

// lastLinePatience is how long an export that was told to stop waits for its reader to take the line in hand.
const lastLinePatience = 5 * time.Second

type auditExportCmd struct {
	Format string   `enum:"jsonl,csv" default:"jsonl" help:"jsonl, from which the chain can be checked again, or csv, for spreadsheets."`
	Since  moment   `placeholder:"WHEN" help:"Start at a time such as 2027-01-31T09:00:00Z, a day in UTC such as 2027-01-31, or a duration ago such as 24h."`
	Until  moment   `xor:"resume,follow" placeholder:"WHEN" help:"Leave out what happened from this time on."`
	After  position `xor:"resume" placeholder:"SEQ[:HASH]" help:"Resume after the event with this seq. With its hash too, a restored database is noticed. 0 starts at the oldest that is kept."`
	Follow bool     `xor:"follow" help:"Keep running, and print each new event."`
}

func (c auditExportCmd) Run(ctx context.Context) error {
	// A write to a closed pipe then fails, where it would kill us with the database open.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		if awaitClosed(os.Stdout) {
			stop(syscall.EPIPE)
		}
	}()
	ended := make(chan error, 1)
	go func() {
		ended <- operateOnRecord(ctx, func(inst *server.Installation) error { return c.export(ctx, inst.Upkeep) })
	}()
	var err error
	select {
	case err = <-ended:
	case <-ctx.Done():
		select {
		case err = <-ended:
		case <-time.After(lastLinePatience):
			return errors.New("the export was stopped while its reader took nothing, so its last line may be cut")
		}
	}
	switch {
	case errors.Is(err, syscall.EPIPE), errors.Is(context.Cause(ctx), syscall.EPIPE), ctx.Err() != nil && c.Follow:
		return nil
	case ctx.Err() != nil && err != nil:
		return errors.New("the export was stopped before its end. Go on with --after and the seq of its last line")
	case errors.Is(err, ledger.ErrOtherSecret):
		return fmt.Errorf("%w. If it was rotated, start the export again with the new one", err)
	}
	return err
}

// export prints each line with one write, so that a reader never waits for the rest of one.
func (c auditExportCmd) export(ctx context.Context, keeper *upkeep.Keeper) (err error) {
	var unwritten bytes.Buffer
	format := jsonLines(&unwritten)
	if c.Format == "csv" {
		// A resumed export is appended to one that has the header.
		if format = csvLines(&unwritten); c.After.Seq == 0 {
			unwritten.WriteString(csvHeader)
		}
	}
	emit := func(entry ledger.Entry, previous string) error {
		if err := format(entry, previous); err != nil {
			return err
		}
		_, err := unwritten.WriteTo(os.Stdout)
		return err
	}
	if c.Follow || c.After.Seq != 0 {
		err = keeper.ExportTail(ctx, identity.Operator(), upkeep.Tail{After: ledger.Checkpoint(c.After), Since: time.Time(c.Since), Follow: c.Follow}, emit)
	} else {
		err = keeper.Export(ctx, identity.Operator(), time.Time(c.Since), time.Time(c.Until), emit)
	}
	if err == nil {
		_, err = unwritten.WriteTo(os.Stdout) // The header of an empty table.
	}
	return err
}

// position is an event's seq, with or without its hash.
type position ledger.Checkpoint

func (p *position) UnmarshalText(text []byte) error {
	number, hash, hashed := strings.Cut(strings.ToLower(strings.TrimSpace(string(text))), ":")
	seq, err := strconv.ParseUint(number, 10, 62)
	if err != nil || hashed && (seq == 0 || !isChainHash(hash)) {
		return fmt.Errorf("%.100q names no event. Give the seq of the last one that you have, or its seq and hash with a colon between", text)
	}
	*p = position{Seq: int64(seq), Hash: hash}
	return nil
}

// moment is a time, a day or a duration before now.
type moment time.Time

func (m *moment) UnmarshalText(text []byte) error {
	value := strings.TrimSpace(string(text))
	if ago, err := time.ParseDuration(strings.ToLower(value)); err == nil && ago >= 0 {
		*m = moment(time.Now().Add(-ago))
		return nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if at, err := time.Parse(layout, strings.ToUpper(value)); err == nil {
			*m = moment(at)
			return nil
		}
	}
	return fmt.Errorf("%q is no time. Give one such as 2027-01-31T09:00:00Z or 2027-01-31, or a duration such as 24h", value)
}
