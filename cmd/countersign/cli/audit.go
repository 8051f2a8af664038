package cli

import (
	"context"
	"crypto/sha256"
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
	Export     auditExportCmd     `cmd:"" help:"Print the record as JSON Lines or CSV, oldest first. It can resume, and follow."`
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
		if c.Hash = strings.ToLower(strings.TrimSpace(c.Hash)); err != nil || !isChainHash(c.Hash) || c.Seq < 1 {
			return nil, fmt.Errorf("entry %d of %s is no checkpoint. Save one with `countersign audit checkpoint >> FILE`", len(saved)+1, file)
		}
		saved = append(saved, c)
	}
}

func isChainHash(text string) bool {
	hash, err := hex.DecodeString(text)
	return err == nil && len(hash) == sha256.Size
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
