package gate

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/storage/testkit"
)

// The check is called as a function here: nothing is dialled.
func TestOnlyPublicAndOpenedAddressesAreInReach(t *testing.T) {
	opened := reach(testkit.Must(ParseRanges([]string{"10.20.0.9/16", "::1", "::ffff:192.168.7.7"}))(t))
	for want, addresses := range map[bool]string{
		true: "1.1.1.1 172.32.0.1 2606:4700::1111 ::ffff:1.1.1.1 64:ff9b::101:101 10.20.3.4 ::ffff:10.20.3.4 ::1 192.168.7.7",
		false: `127.0.0.1 127.9.9.9 0.0.0.0 0.1.2.3 :: 10.21.0.1 172.16.0.1 192.168.7.8 169.254.169.254 100.100.100.200 168.63.129.16 192.0.0.192
			198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 fe80::1 fe80::1%eth0 fd00:ec2::254 fec0::1 ff02::1 ::ffff:127.0.0.1 ::127.0.0.1
			64:ff9b::a9fe:a9fe 64:ff9b:1::1 2002:7f00:1:: 2001::1 2001:db8::1%eth0`,
	} {
		for address := range strings.FieldsSeq(addresses) {
			if err := opened.control("tcp", netip.AddrPortFrom(netip.MustParseAddr(address), 443).String(), nil); (err == nil) != want {
				t.Errorf("%s gave %v", address, err)
			}
		}
	}
	for _, bad := range []string{"example.com", "10.0.0.0/33", "10.0.0", "::ffff:10.0.0.0/104"} {
		if _, err := ParseRanges([]string{bad}); err == nil || !strings.Contains(err.Error(), bad) {
			t.Errorf("%s gave %v", bad, err)
		}
	}
}

func TestLoopbackIsClosedUntilItIsOpened(t *testing.T) {
	r := newRig(t, func(c *Config) { c.AllowPrivate = nil })
	_, port, _ := net.SplitHostPort(r.host())
	// The name passes the rules, and is stopped as its address is dialled.
	r.expect(r.send("GET", "https://localhost:"+port+"/public/a", ""), http.StatusForbidden, "COUNTERSIGN_GATE_ALLOW_PRIVATE")
	// An address is stopped before anyone is asked.
	r.expect(r.send("POST", "/deploy", ""), http.StatusForbidden, "COUNTERSIGN_GATE_ALLOW_PRIVATE")
	r.arrived(0)
	r.expectOutcomes("denied: The target is a loopback", "denied: The target is a loopback")
}

func TestATargetHasOneSpelling(t *testing.T) {
	for given, want := range map[string]string{
		"API.Example.com.": "https://api.example.com", "example.com:0443": "https://example.com", "example.com:80": "https://example.com:80",
		"2130706433": "https://127.0.0.1", "0x7f.1:8443": "https://127.0.0.1:8443", "[::FFFF:127.0.0.1]": "https://127.0.0.1", "[0::1]:443": "https://[::1]",
		"[example.com]": "", "[example.com]:443": "", "a@example.com": "", "example.com/x": "", "example.com:0": "", "example.com:65536": "",
		"": "", ":443": "", "a..example.com": "", "a*.example.com": "", "[fe80::1%25eth0]": "", "example.com#": "", "a:1:443": "",
	} {
		to, err := parseOrigin("https", given)
		if (err != nil) != (want == "") || err == nil && to.url().String() != want {
			t.Errorf("%q gave %q, %v; want %q", given, to.url(), err, want)
		}
	}
}

func TestTheTunnelTheServerNameAndEveryHostHeaderMustAgree(t *testing.T) {
	r := newRig(t)
	if err := tls.Client(r.connect(r.host()), r.trust("allowed.invalid")).Handshake(); err == nil || !strings.Contains(err.Error(), "remote error") {
		t.Errorf("another server name gave %v", err)
	}
	tunnel := r.tunnel()
	r.expect(tunnel.say("GET /public/a HTTP/1.1", "Host: "+r.host()), http.StatusOK)
	second := httptest.NewServer(r)
	defer second.Close()
	_, port, _ := net.SplitHostPort(r.host())
	for _, lines := range [][]string{
		{"GET /public/a HTTP/1.1", "Host: localhost:" + port},
		{"GET /public/a HTTP/1.1", "Host: " + second.Listener.Addr().String()},
		{"GET " + second.URL + "/public/a HTTP/1.1", "Host: " + r.host()},
		{"GET http://" + r.host() + "/public/a HTTP/1.1", "Host: " + r.host()},
	} {
		r.expect(tunnel.say(lines...), http.StatusForbidden, "names another")
	}
	r.expect(tunnel.say("CONNECT "+r.host()+" HTTP/1.1", "Host: "+r.host()), http.StatusBadRequest)
	r.arrived(1)
	if outcomes := strings.Join(r.outcomes(), "\n"); strings.Count(outcomes, "the Host header") != 4 || !strings.Contains(outcomes, "the TLS server name") {
		t.Errorf("the record has\n%s", outcomes)
	}
}

func TestAPathMatchesByWholeSegmentsOrIsRefused(t *testing.T) {
	r := newRig(t)
	tunnel := r.tunnel()
	for want, targets := range map[string]string{
		"INVALID_REQUEST": `/public/../admin/a /admin/../public/a /public/%2e%2e/admin /public/%252e%252e/admin /public/..;/admin /public/..%5cadmin
			/public/./a /public/a%00 /public/a#/b /public/a?x#y *`,
		"DENIED":  `/admin/a //admin/a /ADMIN/a /%61dmin/a /admin;x/a /admin%2Fa`,
		"PENDING": `/publicity /public%2Fa /public//a`,
	} {
		for target := range strings.FieldsSeq(targets) {
			if got := tunnel.say("GET "+target+" HTTP/1.1", "Host: "+r.host()); string(got.problem.Code) != want {
				t.Errorf("%s gave %d %s, want %s", target, got.status, got.body, want)
			}
		}
	}
	r.expect(tunnel.say("get /public/a HTTP/1.1", "Host: "+r.host()), http.StatusBadRequest, "capitals")
	r.arrived(0)
}

func TestAnUpstreamThatIsNotTrustedGetsNothing(t *testing.T) {
	r := newRig(t, func(c *Config) { c.Roots = x509.NewCertPool() })
	r.expect(r.send("GET", "/public/a", ""), http.StatusBadGateway, "unknown authority", "Nothing was sent")
	r.arrived(0)

	r = newRig(t)
	r.expect(r.send("GET", strings.Replace(r.upstream.URL, "127.0.0.1", "localhost", 1)+"/public/a", ""), http.StatusBadGateway, "not localhost")
	r.arrived(0)
}

func TestProtocolsAreNotSwitched(t *testing.T) {
	r := newRig(t)
	r.expect(r.send("GET", "/public/socket", "", "Connection: Upgrade", "Upgrade: SPDY/3.1"), http.StatusNotImplemented, "no protocol upgrade")
	r.arrived(0)
	r.answer = func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusSwitchingProtocols) }
	r.expect(r.send("GET", "/public/socket", ""), http.StatusBadGateway, "switched protocols")
}

func TestNoPersonsCredentialLeavesTheGate(t *testing.T) {
	r := newRig(t)
	link := path.Base(testkit.Must(r.IssueLink(t.Context(), identity.Operator(), "ada"))(t))
	session := testkit.Must(r.RedeemLink(t.Context(), link, "a browser"))(t)
	for _, c := range [][2]string{
		{"/public/a", "Authorization: bearer  " + r.ada.Bearer},
		{"/public/a", "Cookie: a=b; countersign_session=" + base64.RawURLEncoding.EncodeToString([]byte(session))},
		{"/public/signin/" + link, "Accept: */*"},
		{fmt.Sprintf("/public/signin/%%%x%s", link[0], link[1:]), "Accept: */*"},
		{"/public/fetch?url=" + url.QueryEscape(r.URLs().Base+"/signin/"+link), "Accept: */*"},
	} {
		r.expect(r.send("GET", c[0], "", c[1]), http.StatusForbidden, "as a person")
	}
	r.expect(r.send("GET", "/public/a", "", "Authorization: Bearer "+r.hermes.Bearer), http.StatusOK)
	r.arrived(1)
}

func TestANodeServesAGatesRequestsAsAnAgentsAlone(t *testing.T) {
	r := newRig(t)
	r.UsePolicy("default: allow\n")
	r.answer = AgentsOnly(r.answer).ServeHTTP
	for _, page := range []string{"/", "/signin", "/oidc/callback?code=1", "/metrics", "/api%2Fv1", "/slack/interactions"} {
		r.expect(r.send("GET", page, "", "Connection: "+markHeader), http.StatusForbidden, "as a person")
		r.expect(r.read(r.upstream.Client().Get(r.upstream.URL+page)), http.StatusOK)
	}
	r.expect(r.send("GET", "/api/v1/me", "", "Authorization: Bearer "+r.hermes.Bearer), http.StatusOK)
	marked := r.request("GET", "/api/v1/me", "", "Authorization: Bearer "+r.ada.Bearer, markHeader+": 1")
	r.expect(r.read(r.upstream.Client().Do(marked)), http.StatusForbidden, "as a person")
	r.expect(r.send("GET", "http://"+r.address+"/", ""), http.StatusBadRequest, "forward proxy")
}
