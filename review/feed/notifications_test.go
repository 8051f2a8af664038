package feed_test

import (
	"fmt"
	"testing"

	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestOneNotificationIsMarkedReadForOnePerson(t *testing.T) {
	testkit.EachCast(t, func(t *testing.T, c testkit.Cast) {
		var ids []string
		for i := range 3 {
			ids = append(ids, testkit.Must(c.Notify(t.Context(), c.Hermes, review.Notice{Title: fmt.Sprint(i), Body: c.Ben.Person.ID + " "}))(t).ID)
		}
		for _, reader := range []identity.Actor{c.Ana, c.Ana, c.Cy} {
			testkit.Must(c.MarkNotificationRead(t.Context(), reader, ids[1], false))(t)
		}
		for reader, want := range map[*identity.Actor]string{&c.Ana: "2 [2 0]", &c.Cy: "2 [2 0]", &c.Ben: "3 [2 1 0]"} {
			var unread []string
			for _, n := range testkit.Must(c.Notifications(t.Context(), *reader, "", review.Paging{}))(t).Items {
				if n.Unread {
					unread = append(unread, n.Title)
				}
			}
			if got := fmt.Sprint(testkit.Must(c.Unread(t.Context(), *reader))(t), " ", unread); got != want {
				t.Errorf("%s has %s unread, want %s", reader.Name(), got, want)
			}
		}
		if _, err := c.MarkNotificationRead(t.Context(), c.Ana, "ntf_none", false); refuse.CodeOf(err) != refuse.CodeNotFound {
			t.Errorf("an unknown one: %v", err)
		}
	})
}
