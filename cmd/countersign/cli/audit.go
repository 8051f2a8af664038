package cli

import (
	"bufio"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/cmd/countersign/server"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/visible"
)

type auditCmd struct {
	Verify     auditVerifyCmd     `cmd:"" help:"Check that nobody has tampered with the record. It exits with 1 on a finding."`
	Checkpoint auditCheckpointCmd `cmd:"" help:"Print the record's newest link, to keep elsewhere. With it, verify also finds a cut tail."`
	Export     auditExportCmd     `cmd:"" help:"Print the record as JSON Lines or CSV, oldest first."`
}

type auditVerifyCmd struct {
	Checkpoint string `placeholder:"FILE" help:"A file with one or more lines from audit checkpoint."`
}

func (c auditVerifyCmd) Run(ctx context.Context) error {
	saved, err := readCheckpoints(c.Checkpoint)
	if err != nil {
		return fmt.Errorf("--checkpoint: %w", err)
	}
	return operateOnRecord(ctx, func(inst *server.Installation) error {
		v, err := inst.Upkeep.Verify(ctx, identity.Operator(), saved)
		if err != nil {
			return err
		}
		for _, finding := range v.Findings {
			fmt.Println("FAIL", visible.Line(finding))
		}
		fmt.Printf("Checked events %d to %d. Reviews: %d. Checkpoints: %d. Findings: %d.\n", v.Pruned+1, v.Head.Seq, v.Reviews, v.Checkpoints, v.Found)
		if v.Found > 0 {
			return exitStatus(1)
		}
		if fmt.Println("The record is intact."); len(saved) == 0 {
			fmt.Println("Only --checkpoint can show that its newest events were not cut off.")
		}
		return nil
	})
}

func readCheckpoints(file string) (saved []ledger.Checkpoint, err error) {
	if file == "" {
		return nil, nil
	}
	text, err := server.ReadText(file)
	if err != nil {
		return nil, err
	}
	for decoder := json.NewDecoder(strings.NewReader(text)); ; {
		var c ledger.Checkpoint
		err := decoder.Decode(&c)
		if errors.Is(err, io.EOF) && len(saved) > 0 {
			return saved, nil
		}
		hash, hexErr := hex.DecodeString(strings.TrimSpace(c.Hash))
		if err != nil || hexErr != nil || len(hash) != 32 || c.Seq < 1 {
			return nil, fmt.Errorf("entry %d of %s is no checkpoint. Save one with `countersign audit checkpoint >> FILE`", len(saved)+1, file)
		}
		saved = append(saved, ledger.Checkpoint{Seq: c.Seq, Hash: hex.EncodeToString(hash)})
	}
}

type auditCheckpointCmd struct{}

func (auditCheckpointCmd) Run(ctx context.Context) error {
	return operateOnRecord(ctx, func(inst *server.Installation) error {
		head, err := inst.Upkeep.Checkpoint(ctx, identity.Operator())
		if err != nil {
			return err
		}
		return json.NewEncoder(os.Stdout).Encode(struct {
			ledger.Checkpoint
			At time.Time `json:"at"`
		}{head, inst.Now().Truncate(time.Second)})
	})
}

type auditExportCmd struct {
	Format string `enum:"jsonl,csv" default:"jsonl" help:"jsonl, from which the chain can be checked again, or csv, for spreadsheets."`
	Since  moment `placeholder:"WHEN" help:"Start at a time such as 2027-01-31T09:00:00Z, a day in UTC such as 2027-01-31, or a duration ago such as 24h."`
	Until  moment `placeholder:"WHEN" help:"Leave out what happened from this time on."`
}

func (c auditExportCmd) Run(ctx context.Context) error {
	return operateOnRecord(ctx, func(inst *server.Installation) error {
		out := bufio.NewWriter(os.Stdout)
		emit := jsonLines(out)
		if c.Format == "csv" {
			emit = csvLines(out)
		}
		if err := inst.Upkeep.Export(ctx, identity.Operator(), time.Time(c.Since), time.Time(c.Until), emit); err != nil {
			return err
		}
		return out.Flush()
	})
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
