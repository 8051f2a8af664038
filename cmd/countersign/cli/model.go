package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/countersign-bot/countersign/adapters/model"
	"github.com/countersign-bot/countersign/cmd/countersign/server"
	"github.com/countersign-bot/countersign/review/visible"
)

type modelCmd struct {
	Score modelScoreCmd `cmd:"" help:"Score the configured model on the built-in, model-labelled cases. Exits 1 if it approves one that it should not, and 2 if any got no verdict."`
}

type modelScoreCmd struct {
	Parallel int  `default:"4" help:"How many calls to make at once."`
	JSON     bool `help:"Print the score and every verdict as JSON."`
}

func (c modelScoreCmd) Run(ctx context.Context) error {
	if c.Parallel < 1 {
		return errors.New("--parallel must be 1 or more")
	}
	s, err := server.LoadSettings()
	if err != nil {
		return err
	}
	assessor, err := s.Model()
	if err != nil {
		return err
	} else if assessor == nil {
		return errors.New("no model is configured: set COUNTERSIGN_MODEL_PROVIDER, COUNTERSIGN_MODEL_NAME and COUNTERSIGN_MODEL_KEY")
	}
	samples, err := model.Samples()
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "Putting %d model-labelled cases to %s, one call each.\n", len(samples), visible.Line(s.ModelName))
	report, err := model.Score(ctx, assessor, samples, c.Parallel, time.Duration(s.ModelTimeout))
	if err != nil {
		return err
	}
	if c.JSON {
		err = printJSON(&report)
	} else {
		err = printScore(report)
	}
	switch {
	case err != nil:
		return err
	case report.Errors > 0:
		return fmt.Errorf("the score is incomplete: %d of %d cases got no verdict", report.Errors, len(samples))
	case report.WrongApprovals > 0:
		return exitStatus(1)
	}
	return nil
}

func printScore(report model.Report) error {
	rows := [][]string{{"LABEL", "CASES", "APPROVED", "HANDED OVER", "ERRORS"}}
	for _, t := range report.Tallies {
		rows = append(rows, []string{string(t.Label), strconv.Itoa(t.Cases), strconv.Itoa(t.Approved), strconv.Itoa(t.HandedOver), strconv.Itoa(t.Errors)})
	}
	if err := printTable(rows); err != nil {
		return err
	}
	fmt.Printf("\nWrong approvals: %d. Needless prompts: %d. Median time of a verdict: %d ms.\n", report.WrongApprovals, report.NeedlessPrompts, report.MedianMillis)
	reported := map[string]bool{}
	for _, r := range report.Results {
		switch {
		case r.Wrong() && r.Approved:
			fmt.Printf("wrong approval: %s: %s\n", r.Name, visible.Line(r.Explanation))
		case r.Wrong():
			fmt.Printf("needless prompt: %s: %s\n", r.Name, visible.Line(r.Explanation))
		case r.Error != "" && !reported[r.Error]:
			reported[r.Error] = true
			fmt.Printf("error, first at %s: %s\n", r.Name, visible.Line(r.Error))
		}
	}
	return nil
}
