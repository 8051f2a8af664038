package stories

import (
	"cmp"
	"log/slog"
	"maps"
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

func (d *pinboardDriver) withOldPermissions() { d.board.Restrict() }

func (d *pinboardDriver) messages(route review.Route) (messages []message) {
	for _, pin := range d.board.Pins(cmp.Or(route.User, route.Channel, defaultWall)) {
		m := readCard(pin.Card)
		m.id, m.replyTo, m.edits = pin.ID, pin.Under, pin.Edits
		m.thread, m.inChannel = pin.Thread, pin.Thread == "" || pin.Broadcast
		for _, mention := range pin.Pinged {
			m.pinged = append(m.pinged, mention.ID)
		}
		for i, data := range pin.Files {
			m.files = append(m.files, file{name: pin.Card.Attachments[i].Name, data: data})
		}
		messages = append(messages, m)
	}
	return messages
}

func readCard(c card.Card) (m message) {
	read := func(lines ...card.Line) string {
		var text strings.Builder
		for _, line := range lines {
			if len(line) > 0 {
				text.WriteString(line.String() + "\n")
			}
			for _, span := range line {
				if span.Kind == card.Link || span.Kind == card.Address {
					m.links = append(m.links, span.URL)
				}
			}
		}
		return text.String()
	}
	m.text, m.push, m.blocks = read(c.Title), c.Summary, 1+len(c.Items)+min(len(c.Buttons)+len(c.Menu), 1)+min(len(c.Footer), 1)
	for _, block := range c.Blocks {
		if m.text += read(block.Line); block.Text != "" {
			m.text += block.Text + "\n"
		}
		for _, row := range block.Rows {
			m.text += markOf(row) + cmp.Or(read(row.Line), "\n")
		}
		if !block.Joined {
			m.blocks++
		}
	}
	for _, item := range c.Items {
		beside := read(item.Label, item.Note)
		m.text, m.buttons = m.text+beside, append(m.buttons, button{label: item.Button.Label, control: item.Button.Control, beside: beside})
	}
	for i, b := range slices.Concat(c.Buttons, c.Menu) {
		m.buttons = append(m.buttons, button{label: b.Label, control: b.Control, inMenu: i >= len(c.Buttons)})
	}
	if m.text += read(c.Footer); c.File != nil {
		m.files = append(m.files, file{name: c.File.Name, data: []byte(c.File.Text)})
	}
	return m
}

func markOf(row card.Row) string {
	indent := strings.Repeat("  ", max(row.Depth-1, 0))
	switch {
	case row.Bullet:
		return indent + "• "
	case row.Number > 0:
		return indent + strconv.Itoa(row.Number) + ". "
	}
	return indent
}

func readForm(f *card.Form) *form {
	seen := &form{text: f.Title + "\n" + readCard(card.Card{Blocks: f.Blocks}).text, handle: f}
	for _, input := range f.Fields {
		shown := field{label: input.Label, hint: input.Hint, required: input.Required}
		for _, option := range input.Options {
			if shown.options = append(shown.options, option.Label); slices.Contains(input.Initial, option.Value) {
				shown.initial = append(shown.initial, option.Label)
			}
		}
		if input.Options == nil {
			shown.initial = input.Initial
		}
		seen.fields = append(seen.fields, shown)
	}
	return seen
}

func readReply(reply bot.Reply) response {
	if reply.Form != nil {
		return response{form: readForm(reply.Form)}
	}
	return response{private: new(readCard(*reply.Card))}
}

func (d *pinboardDriver) click(userID string, _ message, b button) response {
	return readReply(d.board.Conversation().Click(d.t.Context(), d.users[userID], b.control))
}

func (d *pinboardDriver) fill(userID string, f form, values map[string][]string) response {
	d.t.Helper()
	opened := f.handle.(*card.Form)
	filled, left := bot.Submission{Control: opened.Control, Values: map[string][]string{}}, maps.Clone(values)
	for _, input := range opened.Fields {
		typed, touched := values[input.Label]
		delete(left, input.Label)
		switch {
		case !touched:
			filled.Values[input.ID] = input.Initial
		case input.Options == nil:
			filled.Values[input.ID] = typed
		default:
			for _, label := range typed {
				i := slices.IndexFunc(input.Options, func(option card.Option) bool { return option.Label == label })
				if i < 0 {
					d.t.Fatalf("%q is not among %+v", label, input.Options)
				}
				filled.Values[input.ID] = append(filled.Values[input.ID], input.Options[i].Value)
			}
		}
	}
	if len(left) > 0 {
		d.t.Fatalf("the form has no field for %q: %+v", left, f.fields)
	}
	reply := d.board.Conversation().Submit(d.t.Context(), d.users[userID], filled)
	if len(reply.Problems) == 0 {
		return readReply(reply)
	}
	refused := response{problems: map[string]string{}}
	for _, input := range opened.Fields {
		if problem := reply.Problems[input.ID]; problem != "" {
			refused.problems[input.Label], refused.fieldError = problem, strings.TrimSpace(refused.fieldError+"\n"+problem)
		}
	}
	if len(refused.problems) != len(reply.Problems) {
		d.t.Fatalf("a problem stands at no field of the form: %q", reply.Problems)
	}
	return refused
}

func (d *pinboardDriver) command(userID, text string) response {
	return readReply(d.board.Conversation().Command(d.t.Context(), d.users[userID], text))
}
