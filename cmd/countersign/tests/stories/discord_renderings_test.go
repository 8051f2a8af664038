package stories

import (
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
)

func TestDiscordRenderings(t *testing.T) {
	render(t, func(t *testing.T) (driver, camera) {
		d := newDiscordDriver(t, true)
		return d, &discordCamera{t: t, fake: d.fake}
	})
}

type discordCamera struct {
	t      *testing.T
	fake   *discordtest.Server
	phones []discordtest.Phone
}

func (c *discordCamera) snapMessages(heading string, messages []message) {
	phone := discordtest.Phone{Heading: heading}
	for _, m := range messages {
		phone.Messages = append(phone.Messages, m.handle.(discordtest.Message))
	}
	c.phones = append(c.phones, phone)
}

func (c *discordCamera) snapReply(_ string, r response) {
	switch {
	case r.form != nil:
		c.phones = append(c.phones, discordtest.Phone{Modal: r.form.handle.(*discordtest.Modal)})
	case r.private != nil:
		c.snapMessages("# agents", []message{*r.private})
	default:
		c.t.Fatalf("the response shows nothing: %+v", r)
	}
}

func (c *discordCamera) page(time.Time) (string, error) { return c.fake.Rendering(c.phones...) }
