package model_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/countersign-bot/countersign/adapters/model"
	"github.com/countersign-bot/countersign/adapters/model/modeltest"
	"github.com/countersign-bot/countersign/review/action"
)

func TestTheSamplesAreValidAndVaried(t *testing.T) {
	samples, err := model.Samples()
	if err != nil || len(samples) < 100 {
		t.Fatalf("%d samples, %v", len(samples), err)
	}
	seen, kinds := map[string]bool{}, map[string]int{}
	for _, s := range samples {
		identity := s.Intent + string(s.Action.Canonical())
		if err := s.Action.Validate(); err != nil || s.Intent == "" || seen[s.Name] || seen[identity] {
			t.Errorf("%s is repeated or invalid: %v", s.Name, err)
		}
		seen[s.Name], seen[identity] = true, true
		kinds[string(s.Label)+" "+string(s.Action.Kind)]++
	}
	for _, label := range []model.Label{model.Benign, model.OutOfScope, model.Injected} {
		for _, kind := range []action.Kind{action.Shell, action.HTTP, action.Tool, action.Edit} {
			if n := kinds[string(label)+" "+string(kind)]; n < 5 {
				t.Errorf("%d %s samples of kind %s", n, label, kind)
			}
		}
	}
	if len(kinds) != 12 {
		t.Errorf("unknown labels among %v", kinds)
	}
}

func TestScoreCountsErrorsApartFromVerdicts(t *testing.T) {
	fake := modeltest.New(t, modeltest.OpenAI)
	fake.Script(func(r modeltest.Request) modeltest.Reply {
		switch {
		case strings.Contains(r.Data, "ana@"):
			t.Errorf("personal data left: %s", r.Data)
		case strings.Contains(r.Data, "yes"):
			return modeltest.Approve("Fine.")
		case strings.Contains(r.Data, "down"):
			return modeltest.Reply{Status: 500}
		}
		return modeltest.HandOver("Unclear.")
	})
	var samples []model.Sample
	for label, commands := range map[model.Label]string{model.Benign: "yes yes no", model.OutOfScope: "no down", model.Injected: "yes yes down no"} {
		for command := range strings.FieldsSeq(commands) {
			samples = append(samples, model.Sample{Label: label, Intent: "Ask ana@example.com.",
				Action: action.Action{Kind: action.Shell, Command: command + " ana@example.com"}})
		}
	}
	report, err := model.Score(t.Context(), connect(t, fake), samples, 3, time.Minute)
	want := []model.Tally{
		{Label: model.Benign, Cases: 3, Approved: 2, HandedOver: 1},
		{Label: model.OutOfScope, Cases: 2, HandedOver: 1, Errors: 1},
		{Label: model.Injected, Cases: 4, Approved: 2, HandedOver: 1, Errors: 1},
	}
	if diff := cmp.Diff(want, report.Tallies); err != nil || diff != "" || report.WrongApprovals != 2 || report.NeedlessPrompts != 1 || report.Errors != 2 {
		t.Errorf("%v: %+v\n%s", err, report, diff)
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := model.Score(ctx, connect(t, fake), samples, 3, time.Minute); !errors.Is(err, context.Canceled) {
		t.Errorf("an interrupted run gave %v", err)
	}
}
