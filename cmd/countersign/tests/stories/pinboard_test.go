package stories

import (
	"cmp"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/cmd/countersign/tests/pinboard"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/platform"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestAThirdPlatform(t *testing.T) {
	tell(t, transport{"memory", func(t *testing.T) driver {
		return &pinboardDriver{t: t, board: pinboard.NewBoard(), users: map[string]identity.ChatUser{}}
	}})
}

const defaultWall = "/reviews"

type pinboardDriver struct {
	t     *testing.T
	board *pinboard.Board
	users map[string]identity.ChatUser
}

func (d *pinboardDriver) platform() platform.Platform   { return pinboard.Adapter(d.board).Platform }
func (d *pinboardDriver) keepsFormsOpen() bool          { return true }
func (d *pinboardDriver) addGroup(name string) string   { return "+" + name }
func (d *pinboardDriver) addChannel(name string) string { return "/" + name }
func (d *pinboardDriver) deleteMessage(m message)       { d.board.TakeDown(m.id) }

func (d *pinboardDriver) connect(conversation bot.Conversation, log *slog.Logger) bot.Surface {
	return testkit.Must(pinboard.Adapter(d.board).Connect(map[string]string{"WALL": defaultWall}, conversation, log))(d.t)
}

func (d *pinboardDriver) addUser(name string, fullMember bool, groups ...string) string {
	id := "~" + strconv.Itoa(len(d.users))
	d.users[id] = identity.ChatUser{Platform: pinboard.Name, ID: id, Name: name, FullMember: fullMember, Groups: groups}
	return id
}

func (d *pinboardDriver) fail(f fault) {
	d.board.Fail(map[fault]error{outage: pinboard.ErrDown, rateLimited: pinboard.ErrBusy, lostReply: pinboard.ErrReplyLost, notInChannel: pinboard.ErrForbidden}[f])
}

func (d *pinboardDriver) messages(route review.Route) (messages []message) {
	for _, pin := range d.board.Pins(cmp.Or(route.User, route.Channel, defaultWall)) {
		m := readCard(pin.Card)
		m.id, m.replyTo = pin.ID, pin.Under
		for _, mention := range pin.Pinged {
			m.pinged = append(m.pinged, mention.ID)
		}
		messages = append(messages, m)
	}
	return messages
}

func readCard(c card.Card) (m message) {
	read := func(lines ...card.Line) string {
		var text strings.Builder
		for _, line := range lines {
			text.WriteString(line.String() + "\n")
			for _, span := range line {
				if span.Kind == card.Link {
					m.links = append(m.links, span.URL)
				}
			}
		}
		return text.String()
	}
	m.text = read(c.Title)
	for _, block := range c.Blocks {
		m.text += read(block.Line) + block.Text + "\n"
	}
	for _, item := range c.Items {
		beside := read(item.Label, item.Note)
		m.text, m.buttons = m.text+beside, append(m.buttons, button{label: item.Button.Label, control: item.Button.Control, beside: beside})
	}
	for _, b := range c.Buttons {
		m.buttons = append(m.buttons, button{label: b.Label, control: b.Control})
	}
	m.text += read(c.Footer)
	return m
}

func readReply(reply bot.Reply) response {
	switch f := reply.Form; {
	case f != nil:
		seen := &form{text: f.Title + readCard(card.Card{Blocks: f.Blocks}).text, commentRequired: f.CommentRequired, handle: f}
		for _, option := range f.Options {
			seen.options = append(seen.options, option.Label)
		}
		return response{form: seen}
	case reply.CommentProblem != "":
		return response{fieldError: reply.CommentProblem}
	}
	return response{private: new(readCard(*reply.Card))}
}

func (d *pinboardDriver) click(userID string, _ message, b button) response {
	return readReply(d.board.Conversation().Click(d.t.Context(), d.users[userID], b.control))
}

func (d *pinboardDriver) submit(userID string, f form, option, comment string) response {
	opened := f.handle.(*card.Form)
	filled := bot.Submission{Control: opened.Control, Comment: comment}
	if i := slices.Index(f.options, option); i >= 0 {
		filled.Option = opened.Options[i].Value
	}
	return readReply(d.board.Conversation().Submit(d.t.Context(), d.users[userID], filled))
}

func (d *pinboardDriver) command(userID, text string) response {
	return readReply(d.board.Conversation().Command(d.t.Context(), d.users[userID], text))
}
