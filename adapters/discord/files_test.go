package discord

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/delivery"
	"github.com/countersign-bot/countersign/review/attachment"
)

func attach(m *delivery.Message, files ...attachment.File) *delivery.Message {
	if files == nil {
		files = []attachment.File{{Name: "plan.txt", MediaType: attachment.Text, Data: []byte("+ bucket")}, {Name: "shot.png", MediaType: attachment.PNG, Data: []byte("pixels")}}
	}
	for _, f := range files {
		m.Card.Attachments = append(m.Card.Attachments, attachment.Info{Name: f.Name, MediaType: f.MediaType, Size: len(f.Data)})
	}
	m.Attachment = func(_ context.Context, i int) ([]byte, error) { return files[i].Data, nil }
	return m
}

func shownFiles(messages []discordtest.Message) []string {
	var files []string
	for _, m := range messages {
		for _, f := range m.Files {
			files = append(files, f.Name+": "+f.Content)
		}
	}
	return files
}

func bothFiles() []string { return []string{"shot.png: pixels", "plan.txt: + bucket"} }

func TestAttachmentsAreUploadedOnceKeptAndDropped(t *testing.T) {
	onBothTransports(t, func(t *testing.T, r *rig) {
		r.listen(r.surface())
		m := attach(r.delivery(everyday()))
		shown := r.show(m)
		same(t, "files", shownFiles(shown), bothFiles())
		same(t, "edits", shown[0].Edits, 0)
		same(t, "reply", r.onlyReply(r.click(r.ada, shown[0], "yes")).Text, "Noted.")
		for _, tone := range []card.Tone{card.Warning, card.Neutral} {
			m.Card.Tone = tone
			same(t, "files after an edit", shownFiles(r.show(m)), bothFiles())
		}
		same(t, "uploads", r.fake.Uploads(), 2)
		m.Card = decided()
		same(t, "files when decided", shownFiles(r.show(m)), nil)
	})
}

func TestAttachmentsStayAheadOfTheButtonsAsACardGrows(t *testing.T) {
	r := newRig(t)
	m := attach(r.delivery(everyday()))
	r.show(m)
	long := largest("😀")
	m.Card.Blocks, m.Card.Items = long.Blocks, long.Items
	shown := r.show(m)
	firstButton := slices.IndexFunc(shown, func(m discordtest.Message) bool { return len(m.Buttons) > 0 })
	same(t, "files up to the first button", shownFiles(shown[:firstButton+1]), bothFiles())
	m.Card.Blocks, m.Card.Items = nil, nil
	r.show(m)
	before := r.fake.Uploads()
	m.Card.Tone = card.Warning
	same(t, "files on one message again", shownFiles(r.show(m)), bothFiles())
	same(t, "further uploads", r.fake.Uploads(), before)
}

func TestAnAdoptedCardKeepsItsUploads(t *testing.T) {
	r := newRig(t)
	m := attach(r.delivery(everyday()))
	r.fake.Inject(discordtest.Fault{Kind: discordtest.StoreThenFail, Times: 1})
	same(t, "no files", r.showFails(m).NoFiles, false)
	r.fake.Advance(time.Hour)
	m.UnsureSince, m.Card.Tone = time.Now(), card.Warning
	same(t, "files", shownFiles(r.show(m)), bothFiles())
	same(t, "uploads", r.fake.Uploads(), 2)
}

func TestAFileThatDiscordNoLongerKnowsIsUploadedAgain(t *testing.T) {
	r := newRig(t)
	m := attach(r.delivery(everyday()))
	r.show(m)
	m.State = bytes.Replace(m.State, []byte(recordOf(m.State).Parts[0].Files[0].ID), []byte("42"), 1)
	m.Card.Tone = card.Warning
	same(t, "files", shownFiles(r.show(m)), bothFiles())
	same(t, "refusals", len(r.fake.TakeViolations()), 1)
}

func TestAnyNameShowsItsOwnFile(t *testing.T) {
	r := newRig(t)
	file := func(name, mediaType, data string) attachment.File {
		return attachment.File{Name: name, MediaType: mediaType, Data: []byte(data)}
	}
	m := attach(r.delivery(everyday()), file("SPOILER_a", attachment.PNG, "1"), file("b.png", attachment.JPEG, "2"),
		file("plän.txt", attachment.Text, "3"), file("plön.txt", attachment.Text, "4"), file(".env", attachment.Text, "5"))
	same(t, "files", shownFiles(r.show(m)), []string{"fileSPOILER_a.png: 1", "b.png.jpg: 2", "pl_n.txt: 3", "4-pl_n.txt: 4", "file.env: 5"})
}

func TestTheLargestAttachmentFits(t *testing.T) {
	r := newRig(t)
	m := attach(r.delivery(everyday()), attachment.File{Name: "log.txt", MediaType: attachment.Text, Data: []byte(strings.Repeat("x", attachment.MaxBytes))})
	same(t, "size", len(r.show(m)[0].Files[0].Content), attachment.MaxBytes)
}

func TestRefusedFilesPostNoButtonAndLeaveTheThreadInUse(t *testing.T) {
	t.Parallel()
	for name, cause := range map[string]func(*discordtest.Server){
		"no permission": func(s *discordtest.Server) { s.Deny(discordtest.ChannelID, discordtest.AttachFiles) },
		"too large":     func(s *discordtest.Server) { s.SetFileLimit(3) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			head, inside := r.session()
			cause(r.fake)
			s, m := r.surface(), attach(inside(everyday()))
			same(t, "no files", explain(s.Show(r.ctx, *m), "").NoFiles, true)
			same(t, "messages", len(r.channel()), 1)
			m.Card.Attachments = nil
			r.must(s.Show(r.ctx, *m))
			same(t, "thread", r.channel()[1].Thread, head)
		})
	}
}
