package model_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/model/modeltest"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
)

func TestAnApprovalOfACutPromptDoesNotCount(t *testing.T) {
	const code, prose = "\tif err := queue.Retry(ctx, 3); err != nil {\n", "The queue retries each delivery three times. "
	onBothProviders(t, func(t *testing.T, fake *modeltest.Server) {
		for name, c := range map[string]struct {
			unit  string
			bytes int
			usage modeltest.Usage
			cut   bool
		}{
			"most of it dropped":         {code, 60_000, modeltest.Usage{Window: 4096}, true},
			"an unusual window":          {prose, 60_000, modeltest.Usage{Window: 7000, FillsWindow: true}, true},
			"just over the window":       {prose, 15_000, modeltest.Usage{Window: 4096, FillsWindow: true}, true},
			"dense text":                 {"9f3a07c1", 7000, modeltest.Usage{Window: 4096, BytesPerToken: 2}, true},
			"one long word":              {"x", 40_000, modeltest.Usage{Window: 5000}, true},
			"Chinese":                    {"队列重试三次", 40_000, modeltest.Usage{Window: 6000}, true},
			"cut and cached":             {code, 60_000, modeltest.Usage{Window: 4096, Cached: true}, true},
			"long, with no count":        {code, 20_000, modeltest.Usage{Missing: true}, true},
			"short, with no count":       {code, 500, modeltest.Usage{Missing: true}, false},
			"fits the window":            {code, 9000, modeltest.Usage{Window: 4096}, false},
			"long and whole":             {code, 60_000, modeltest.Usage{}, false},
			"long and cached":            {code, 60_000, modeltest.Usage{Cached: true}, false},
			"cached, and counted apart":  {code, 60_000, modeltest.Usage{Cached: true, CachedApart: true}, false},
			"a thrifty tokenizer":        {prose, 60_000, modeltest.Usage{BytesPerToken: 5}, false},
			"indentation, in few tokens": {strings.Repeat(" ", 120) + "end\n", 60_000, modeltest.Usage{BytesPerToken: 25}, false},
		} {
			reply := modeltest.Approve("As asked.")
			reply.Usage = c.usage
			fake.Always(reply)
			edit := action.Action{Kind: action.Edit, Path: "queue.go", Proposed: strings.Repeat(c.unit, c.bytes/len(c.unit))}
			got, err := connect(t, fake).Assess(t.Context(), review.Case{Intent: "Add retries.", Action: edit})
			if got.Approve == c.cut || errors.Is(err, review.ErrPromptCut) != c.cut {
				t.Errorf("%s: got %+v, %v", name, got, err)
			}
		}
	})
}
