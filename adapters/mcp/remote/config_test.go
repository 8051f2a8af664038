package remote

import (
	"fmt"
	"maps"
	"net/url"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review/action"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/storage/testkit"
)

func TestASecretURLIsToldApartWithoutItsPath(t *testing.T) {
	address := func(raw string) string {
		return Config{URL: testkit.Must(url.Parse(raw))(t), SecretURL: true}.ShownURL()
	}
	one, other := address("https://shop.test/s/abc/mcp"), address("https://shop.test/s/abc/mcp?team=2")
	if one == other || !strings.HasPrefix(one, "https://shop.test/hidden-") || strings.Contains(one, "/s/") {
		t.Errorf("the addresses are %s and %s", one, other)
	}
}

func TestHeadersAreToldApartWithoutTheirSecrets(t *testing.T) {
	reread := func() (string, error) { return "changed-since", nil }
	shown := func(key string, headers ...Header) map[string]string {
		return Config{Headers: headers, DigestKey: key}.ShownHeaders()
	}
	for _, c := range []struct {
		header Header
		want   string
		// rotates says that another value is the same to an approval.
		rotates bool
	}{
		{Header{Name: "X-Tenant", Value: "prod"}, "x-tenant:prod", false},
		{Header{Name: "X-Tenant", Value: "hush", Source: "env:TENANT"}, "x-tenant from env:TENANT with digest ", false},
		{Header{Name: "X-Tenant", Value: "hush", Source: "file:/etc/tenant", Reread: reread}, "x-tenant from file:/etc/tenant with digest ", false},
		{Header{Name: "X-Acme", Value: "hush-hush-hush-hush"}, "x-acme with digest ", false},
		{Header{Name: "Authorization", Value: "Basic hush"}, "authorization with digest ", false},
		{Header{Name: "Authorization", Value: "Bearer hush", Source: "env:SHOP_TOKEN"}, "authorization from env:SHOP_TOKEN with digest ", false},
		{Header{Name: "Authorization", Value: "Bearer hush", Source: "file:/run/token", Reread: reread}, "authorization from file:/run/token", true},
		{Header{Name: "X-Api-Key", Value: "hush7Qx2Lp9", Source: "file:/run/key", Reread: reread}, "x-api-key from file:/run/key", true},
	} {
		other := c.header
		other.Value += "2"
		got := shown("k", c.header)
		if text := fmt.Sprint(got); !strings.Contains(text, c.want) || strings.Contains(text, "hush") || maps.Equal(got, shown("k", other)) != c.rotates {
			t.Errorf("%+v is shown as %v, and with another value as %v", c.header, got, shown("k", other))
		}
		if sent := testkit.Must(new(secrets).headers([]Header{c.header}))(t).Get(c.header.Name); (sent != c.header.Value) != c.rotates {
			t.Errorf("%+v is sent as %q", c.header, sent)
		}
		for key := range 100 {
			got := shown(fmt.Sprint(key), c.header, other)
			if masked := mask.Action(action.Action{Headers: got}).Headers; !maps.Equal(got, masked) {
				t.Fatalf("the card shows %v as %v", got, masked)
			}
		}
	}
	login := Header{Name: "Authorization", Value: "Basic hush"}
	if maps.Equal(shown("one key", login), shown("another", login)) {
		t.Error("a digest can be checked without the key")
	}
}
