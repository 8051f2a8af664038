package upkeep_test

import (
	"bytes"
	"encoding/json"
	"image"
	"image/png"
	"math/rand/v2"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/attachment"
	"github.com/countersign-bot/countersign/review/form"
	"github.com/countersign-bot/countersign/storage"
	"github.com/countersign-bot/countersign/storage/storagetest"
	"github.com/countersign-bot/countersign/storage/testkit"
)

const twoForRefunds = "rules: [{name: refunds, match: {tool: refund}, effect: ask, approvers: {team: finance, count: 2}, self_approval: true}]"

var plan = []attachment.File{{Name: "plan.txt", Data: []byte("Plan: 1 to add")}}

func filledForm(r testkit.Cast) string {
	id := r.Asked(r.Hermes, review.Request{
		Kind: review.KindClarification, Question: "Where?", Attachments: plan,
		Form: json.RawMessage(`{"properties": {"region": {"type": "string"}, "share": {"type": "number"}}}`),
	}).ID
	return r.Vote(r.Ana, id, review.Ballot{Values: form.Values{"region": []byte(`"<eu> & \u2028 \ufffd"`), "share": []byte(`0.10`)}}).ID
}

// editedRefund waits for a second approval, after an edit that voided a first one.
func editedRefund(r testkit.Cast) string {
	id := r.Hold(r.Hermes, review.ActionRequest{
		Action:   action.Action{Kind: action.Tool, Tool: "refund", Input: json.RawMessage(`{"order": "<A-1>", "cents": 12900}`)},
		Editable: []string{"*"}, Session: testkit.Laptop,
	})
	r.Approve(id, r.Ben)
	return r.Vote(r.Ana, id, review.Ballot{Choice: "approve", Edits: form.Values{"cents": []byte(`10000`)}}).ID
}

func TestVerifyCoversAttachmentsValuesAndEdits(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ statements, want string }{
		"nothing":          {`SELECT 1`, ""},
		"other attachment": {`UPDATE attachments SET data = 'UGxhbjogOSB0byBhZGQ='`, "plan.txt is not what was shown"},
		"unreadable":       {`UPDATE attachments SET data = '!'`, "plan.txt is not what was shown"},
		"attachment gone":  {`DELETE FROM attachments`, "plan.txt was removed"},
		"other value":      {`UPDATE reviews SET doc = replace(doc, '"share":0.10', '"share":0.90')`, "not the one on record"},
		"other edit":       {`UPDATE reviews SET doc = replace(doc, ':10000', ':99000') WHERE kind = 'action'`, "not the one that people made"},
		"other change":     {`UPDATE reviews SET doc = replace(doc, '"to":10000', '"to":99000')`, "not the one that people made"},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.EachCast(t, func(t *testing.T, r testkit.Cast) {
				r.UsePolicy(twoForRefunds)
				filledForm(r)
				editedRefund(r)
				testkit.Tamper(t, r.Database, c.statements)
				testkit.Finds(t, r.Keeper, c.want)
			})
		})
	}
}

func TestRetentionTakesAttachmentsWithTheirReviewAndKeepsOpenEdits(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, r testkit.Cast) {
		r.UsePolicy(twoForRefunds)
		gone, edited := filledForm(r), editedRefund(r)
		open := r.Asked(r.Hermes, review.Request{Question: "Apply?", Attachments: plan}).ID
		r.Clock.Advance(2 * month)
		testkit.Equal(t, "reviews removed", testkit.Got(r.Prune(t.Context(), month)).Reviews, 1)
		testkit.Finds(t, r.Keeper, "")

		stored := storagetest.Open(t, r.Database).Reader(t.Context())
		testkit.Equal(t, "whether the old attachment is left", testkit.ErrOf(stored.Attachments().Get(gone, 0)) == nil, false)
		testkit.Equal(t, "the open review's", string(testkit.Got(r.Attachment(t.Context(), r.Ana, open, 0)).Data), "Plan: 1 to add")
		testkit.Tamper(t, r.Database, `UPDATE reviews SET doc = replace(doc, ':10000', ':99000') WHERE kind = 'action'`)
		testkit.Finds(t, r.Keeper, edited+" was edited")
	})
}

func TestAnApprovedEditVerifies(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, r testkit.Cast) {
		r.UsePolicy(twoForRefunds)
		approved := r.Vote(r.Ben, editedRefund(r), review.Ballot{Choice: "approve", Version: 2})
		testkit.Equal(t, "the outcome", approved.Outcome(), review.Approved)
		testkit.Finds(t, r.Keeper, "")
	})
}

func TestTheLargestAttachmentSurvivesABackup(t *testing.T) {
	t.Parallel()
	var picture bytes.Buffer
	testkit.Got(0, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 1, 1))))
	data := make([]byte, attachment.MaxBytes)
	testkit.Got(rand.NewChaCha8([32]byte{}).Read(data))
	copy(data, picture.Bytes())
	r := testkit.New(t).Cast()
	id := r.Asked(r.Hermes, review.Request{Question: "Good?", Attachments: []attachment.File{{Data: data}}}).ID
	backup := testkit.BackupOf(t, r.Keeper)
	storagetest.Each(t, func(t *testing.T, database storage.Config) {
		testkit.Got(0, restore(t, database, testkit.Secret, backup))
		restored := testkit.On(t, database)
		testkit.Equal(t, "whether it is the same", bytes.Equal(testkit.Got(restored.Attachment(t.Context(), r.Ana, id, 0)).Data, data), true)
		testkit.Finds(t, restored.Keeper, "")
	})
}
