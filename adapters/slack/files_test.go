package slack_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/bot/delivery"
	"github.com/countersign-bot/countersign/review/attachment"
)

const (
	getUploadURL   = "files.getUploadURLExternal"
	completeUpload = "files.completeUploadExternal"
)

func twoFiles() []slacktest.File {
	return []slacktest.File{{Name: "page.png", Data: []byte("\x89PNG\r\n")}, {Name: "plan.txt", Data: []byte("1 to add")}}
}

func withFiles() *delivery.Message {
	m, files := messageOf(question("Ship it?", "yes")), twoFiles()
	m.Card.Summary, m.UnsureSince = "hermes asks: GET https://example.com/delete", time.Now()
	for _, f := range files {
		m.Card.Attachments = append(m.Card.Attachments, attachment.Info{Name: f.Name, Size: len(f.Data)})
	}
	m.Attachment = func(_ context.Context, i int) ([]byte, error) { return files[i].Data, nil }
	return m
}

// filesThenCard checks that the messages are the files, once, with none of the agent's text, and then the card in the same place.
func (r *rig) filesThenCard(got []slacktest.Message) {
	r.Helper()
	if len(got) != 2 || !cmp.Equal(got[0].Files, twoFiles()) || got[0].Text != "Files for card key012, below" || !got[1].Has("card key012") ||
		len(got[1].Buttons) != 1 || got[0].Channel != got[1].Channel || got[0].Thread != got[1].Thread {
		r.Fatalf("want the files and then the card, got %+v", got)
	}
}

func TestFilesStandBeforeTheirCard(t *testing.T) {
	for _, place := range []string{"channel", "direct", "thread", "deleted thread"} {
		t.Run(place, func(t *testing.T) {
			r, m, want := newRig(t), withFiles(), ""
			switch place {
			case "direct":
				m.Route.User = "U0ADA"
			case "thread":
				m.Thread, want = r.head()
			case "deleted thread":
				m.Thread, _ = r.head()
				r.fake.Delete(r.fake.Messages()[0])
			}
			before := len(r.fake.Messages())
			r.show(m)
			m.Card.Title = words("One vote so far")
			got := r.show(m)[before:]
			if r.filesThenCard(got); got[0].Thread != want || r.fake.Calls("upload") != 2 {
				t.Errorf("they are in the thread %q after %d uploads", got[0].Thread, r.fake.Calls("upload"))
			}
		})
	}
}

func TestFilesAreSharedOnceWhateverFails(t *testing.T) {
	for method, uploads := range map[string]int{getUploadURL: 2, "upload": 3, completeUpload: 2, "conversations.history": 2, "chat.postMessage": 2} {
		for _, stored := range []bool{false, true} {
			t.Run(fmt.Sprint(method, " ", stored), func(t *testing.T) {
				r, m := newRig(t), withFiles()
				r.fake.Inject(slacktest.Fault{Method: method, Times: 1, Stored: stored, Status: http.StatusBadGateway})
				if f := r.failToShow(m); f.NoFiles || f.Lasting {
					t.Fatalf("got %#v", f)
				}
				r.restart()
				if r.filesThenCard(r.show(m)); r.fake.Calls("upload") != uploads {
					t.Errorf("%d uploads, want %d", r.fake.Calls("upload"), uploads)
				}
			})
		}
	}
}

func TestFilesAreSharedOnceAfterACrashAtAnyStep(t *testing.T) {
	for step := range 6 {
		t.Run(fmt.Sprint(step), func(t *testing.T) {
			r, m, crash := newRig(t), withFiles(), errors.New("crash")
			save, saves := m.Save, 0
			m.Save = func(ctx context.Context, state json.RawMessage) error {
				if saves++; saves > step {
					return crash
				}
				return save(ctx, state)
			}
			if err := r.surface.Show(r.ctx, *m); !errors.Is(err, crash) {
				t.Fatalf("Show = %v", err)
			}
			m.Save = save
			r.filesThenCard(r.show(m))
		})
	}
}

func TestUploadsThatLapsedAreMadeAgain(t *testing.T) {
	r, m := newRig(t), withFiles()
	r.fake.Inject(slacktest.Fault{Method: completeUpload, Times: 1, Hangup: true})
	_ = r.failToShow(m)
	r.fake.DiscardUploads()
	if f := r.failToShow(m); f.NoFiles {
		t.Fatalf("got %#v", f)
	}
	r.filesThenCard(r.show(m))
}

func TestCardWaitsForSlowFiles(t *testing.T) {
	r, m := newRig(t), withFiles()
	r.fake.SetScanLooks(8)
	if f := r.failToShow(m); f.NoFiles || len(r.fake.Messages()) > 0 {
		t.Fatalf("got %#v", f)
	}
	r.filesThenCard(r.show(m))
}

// The worker tries a card without its files after a few failures that look as if they would pass.
func TestCardCanGoWithoutFilesThatNeverGetThrough(t *testing.T) {
	for name, spoil := range map[string]func(*rig){
		"a firewall":      func(r *rig) { r.fake.Inject(slacktest.Fault{Method: "upload", Hangup: true}) },
		"an endless scan": func(r *rig) { r.fake.SetScanLooks(1000) },
	} {
		t.Run(name, func(t *testing.T) {
			r, m := newRig(t), withFiles()
			spoil(r)
			if f := r.failToShow(m); f.Lasting || f.RetryAfter > 0 || len(r.fake.Messages()) > 0 {
				t.Fatalf("got %#v and %d messages", f, len(r.fake.Messages()))
			}
			m.Card.Attachments = nil
			if got := r.show(m); len(got) != 1 {
				t.Errorf("got %+v", got)
			}
		})
	}
}

// A crash can come between the adapter's record of a post and the worker's.
func TestLookingForARecordedCardSaysThatItIsPosted(t *testing.T) {
	r, m := newRig(t), withFiles()
	r.show(m)
	saved := false
	m.OnlyIfPosted, m.Save = true, func(context.Context, json.RawMessage) error { saved = true; return nil }
	if r.show(m); !saved {
		t.Error("nothing was saved, so the worker takes the card for unposted")
	}
}

func TestFilesNeedNoHistoryScope(t *testing.T) {
	r := newRig(t)
	r.fake.RemoveScopes("channels:history")
	r.fake.SetScanLooks(0)
	r.filesThenCard(r.show(withFiles()))
}

func TestCardGoesWithoutFilesThatSlackWillNotTake(t *testing.T) {
	refuse := func(method, code string) func(*rig) {
		return func(r *rig) { r.fake.Inject(slacktest.Fault{Method: method, Error: code}) }
	}
	for name, spoil := range map[string]func(*rig){
		"old scopes":  func(r *rig) { r.fake.RemoveScopes("files:write") },
		"uploads off": refuse(getUploadURL, "file_uploads_disabled"),
		"images only": refuse(completeUpload, "file_uploads_except_images_disabled"),
		"blocked":     func(r *rig) { r.fake.Inject(slacktest.Fault{Method: "upload", Status: http.StatusForbidden}) },
		"another host": func(r *rig) {
			other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { r.Error("the file went to another host") }))
			r.Cleanup(other.Close)
			r.fake.SetUploadBase(other.URL)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, m := newRig(t), withFiles()
			spoil(r)
			if f := r.failToShow(m); !f.NoFiles || len(r.fake.Messages()) > 0 {
				t.Fatalf("got %#v and %d messages", f, len(r.fake.Messages()))
			}
			m.Card.Attachments = nil
			if got := r.show(m); len(got) != 1 {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestFilesWaitForAnInvitation(t *testing.T) {
	r, m := newRig(t), withFiles()
	r.fake.AddChannel(slacktest.Conversation{ID: slacktest.Channel, BotOutside: true})
	if f := r.failToShow(m); f.NoFiles || !f.Lasting {
		t.Fatalf("got %#v", f)
	}
	r.fake.AddChannel(slacktest.Conversation{ID: slacktest.Channel})
	r.filesThenCard(r.show(m))
}
