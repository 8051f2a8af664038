package stories

import (
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
)

func TestSlackRenderings(t *testing.T) {
	render(t, func(t *testing.T) (driver, camera) {
		d := slackOverHTTP(t).(*slackDriver)
		return d, &slackCamera{t: t, fake: d.fake}
	})
}

type slackCamera struct {
	t      *testing.T
	fake   *slacktest.Server
	phones []slacktest.Phone
}

func (c *slackCamera) snapMessages(heading string, messages []message) {
	phone := slacktest.Phone{Heading: heading}
	for _, m := range messages {
		phone.Messages = append(phone.Messages, m.handle.(slacktest.Message))
	}
	c.phones = append(c.phones, phone)
}

func (c *slackCamera) snapReply(userID string, _ response) {
	modal, open := c.fake.As(userID).Modal()
	if !open {
		c.t.Fatal("no modal is open")
	}
	c.phones = append(c.phones, slacktest.Phone{Modal: &modal})
}

func (c *slackCamera) page(now time.Time) (string, error) { return c.fake.Rendering(now, c.phones...) }
