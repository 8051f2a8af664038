package webhook_test

import (
	"bytes"
	"image"
	"image/png"
	"net/http"
	"testing"

	"github.com/countersign-bot/countersign/adapters/webhook/client"
	"github.com/countersign-bot/countersign/review/attachment"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// picture is a PNG that is padded to a size.
func picture(t *testing.T, size int) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := png.Encode(&file, image.NewGray(image.Rect(0, 0, 1, 1))); err != nil {
		t.Fatal(err)
	}
	return append(file.Bytes(), make([]byte, size-file.Len())...)
}

func TestAnAttachmentIsADownloadForThoseWhoMayReadItsReview(t *testing.T) {
	s := newSite(t)
	const question = `{"question": "Apply?", "attachments": [
		{"name": "plan.txt", "media_type": "text/plain", "data": "UGxhbjogMSB0\nbyBhZGQu\n"}, {"name": "page.html", "text": "<b>bold</b>"}]}`
	s.conforms(*s.doc.Paths["/api/v1/reviews"]["post"].RequestBody, "application/json", []byte(question))
	at := "GET reviews/" + s.send(s.hermes, "POST reviews", question).is(http.StatusCreated).text("id")
	described := as[client.Review](s.send(s.ada, at, "")).Attachments
	if len(described) != 2 || described[0].Size != len("Plan: 1 to add.") {
		t.Fatalf("the review has %+v", described)
	}
	equal(t, "base64 in lines", s.send(s.hermes, at+"/attachments/0", "").is(http.StatusOK).Body.String(), "Plan: 1 to add.")
	page := s.send(s.bob, at+"/attachments/1", "").is(http.StatusOK)
	equal(t, "the text", page.Body.String(), "<b>bold</b>")
	for header, want := range map[string]string{
		"Content-Type": "text/plain; charset=utf-8", "Content-Disposition": "attachment; filename=page.html.txt",
		"X-Content-Type-Options": "nosniff", "Cache-Control": "no-store",
	} {
		equal(t, header, page.Header().Get(header), want)
	}
	s.send(testkit.Caller{}, at+"/attachments/0", "").refused(http.StatusUnauthorized, client.CodeUnauthorized)
	s.send(s.Agent("iris", "ada"), at+"/attachments/0", "").refused(http.StatusNotFound, client.CodeNotFound)
	s.send(s.ada, at+"/attachments/2", "").refused(http.StatusNotFound, client.CodeNotFound, "2 attachments")
	s.send(s.ada, at+"/attachments/plan.txt", "").refused(http.StatusUnprocessableEntity, client.CodeInvalidRequest, "parameter position")

	for fields, fix := range map[string]string{`"data": "not base64!"`: "standard base64", `"data": "YQ==", "text": "a"`: "Send one of them"} {
		s.send(s.hermes, "POST reviews", `{"question": "q", "attachments": [{"name": "a", `+fields+`}]}`).
			refused(http.StatusUnprocessableEntity, client.CodeInvalidRequest, fix)
	}
}

func TestAttachmentsGetThroughUpToTheirLimit(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	agent, request := s.as(s.hermes), shell("./deploy")
	full := picture(t, attachment.MaxBytes)
	request.Attachments = []client.Attachment{{Name: "screen.png", Data: full}}
	held := testkit.Must(agent.Act(ctx, request, 1))(t)
	if !bytes.Equal(testkit.Must(s.as(s.ada).Attachment(ctx, held.ReviewID, 0))(t), full) {
		t.Error("the picture came back changed")
	}
	_, err := agent.Ask(ctx, client.ReviewRequest{Question: "q", Attachments: append(request.Attachments, client.Attachment{Name: "a", Text: "a"})})
	equal(t, "one byte more", client.CodeOf(err), client.CodeTooLarge)
}
