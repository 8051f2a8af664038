package cli

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"regexp"
	"strconv"
	"time"

	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/upkeep"
	"github.com/countersign-bot/countersign/review/visible"
)

// exported is an event's fields for reading, and what it takes to check its link again.
type exported struct {
	Seq int64 `json:"seq"`
	ledger.Event
	Previous string `json:"previous"`
	Hash     string `json:"hash"`
	Body     string `json:"body"`
}

func jsonLines(out *bytes.Buffer) upkeep.Emit {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false) // So that a search for `a > b` finds it.
	return func(entry ledger.Entry, previous string) error {
		return encoder.Encode(exported{Seq: entry.Event.Seq, Event: entry.Event, Previous: previous, Hash: entry.Hash, Body: entry.Body})
	}
}

const csvHeader = "seq,at,type,actor,via,agent,session,review_id,subject,summary,detail,choice,outcome,rule,settled_by,hash\n"

func csvLines(out *bytes.Buffer) upkeep.Emit {
	// A spreadsheet that splits on semicolons starts a cell after each, whatever the quotes.
	formula := regexp.MustCompile(`(^|;)([\pZ"]*[=+\-@＝＋－＠])`)
	table := csv.NewWriter(out)
	return func(entry ledger.Entry, _ string) error {
		e, call := entry.Event, cmp.Or(entry.Event.Call, &ledger.Call{})
		row := []string{
			strconv.FormatInt(e.Seq, 10), e.At.Format(time.RFC3339Nano), string(e.Type), e.Actor, e.Via, e.Agent, e.Session, e.ReviewID,
			e.Subject, e.Summary, e.Detail, e.Choice, e.Outcome, call.Rule, string(call.SettledBy), entry.Hash,
		}
		for i, cell := range row {
			row[i] = formula.ReplaceAllString(visible.Line(cell), "$1'$2")
		}
		return table.WriteAll([][]string{row})
	}
}
