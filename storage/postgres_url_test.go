package storage

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lib/pq"
)

func TestADemandThatCannotBeMetIsRefusedByName(t *testing.T) {
	home := t.TempDir()
	services := filepath.Join(home, "services")
	if err := os.WriteFile(services, []byte("[plain]\nsslmode=disable\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PGSERVICEFILE", services)
	for _, query := range []string{
		"channel_binding=require", "channel_binding=Require", "gssencmode=require", "require_auth=scram-sha-256", "requirepeer=postgres",
		"requiressl=1", "ssl=true", "sslcertmode=require", "sslcertmode=disable", "sslcrl=list.pem", "sslcrldir=lists", "sslpassword=hunter2",
		"scram_client_key=hunter2", "oauth_client_secret=hunter2", "replication=database", "keepalives_idle=soon",
		"target_session_attrs=prefer-standby", "target_session_attrs=read-only", "sslmode=strict",
		"sslmode=disable&sslmode=verify-full", "sslrootcert=" + home + "/missing.pem&sslmode=require", "sslcert=" + home + "/missing.pem",
		"sslnegotiation=direct&sslmode=prefer", "sslmode=verify-full&service=plain",
	} {
		name, _, _ := strings.Cut(query, "=")
		if _, err := parseAddress("postgres://ada:hunter2@db.invalid/app?" + query); err == nil || !strings.Contains(err.Error(), name) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %v", query, err)
		}
	}
}

func TestADoubtfulURLLosesNoOptionAndShowsNoPassword(t *testing.T) {
	for _, raw := range []string{
		"host=db password=hunter2", "mysql://ada:hunter2@db/app", "postgres://ada:1234/hunter2@db/app", "postgres://ada:hunter2#@db/app",
		"postgres://db/app?sslmode=verify-full;a=b", "postgres://db/app?sslmode=verify-full%", "postgres://db/app?a=b#&sslmode=verify-full",
	} {
		if _, err := parseAddress(raw); err == nil || err.Error() != errMalformedURL.Error() {
			t.Errorf("%s gave %v", raw, err)
		}
	}
}

func TestOptionsReachTheDriverAndTheDialer(t *testing.T) {
	t.Setenv("PGSSLMINPROTOCOLVERSION", "TLSv1.3")
	parse := func(raw string) (address, pq.Config) {
		t.Helper()
		a, err := parseAddress(raw)
		if err != nil {
			t.Fatal(err)
		}
		config, err := pq.NewConfig(a.dsn)
		if err != nil {
			t.Fatal(err)
		}
		return a, config
	}
	a, c := parse("postgres://ada:p%40ss%2F@one:5433,two:5434/app?sslmode=verify-full&keepalives_idle=30&keepalives_interval=5&keepalives_count=3&search_path=ours")
	if c.User != "ada" || c.Password != "p@ss/" || c.Database != "app" || c.Host != "one" || c.Port != 5433 || c.Multi[0].Host != "two" || c.Multi[0].Port != 5434 ||
		c.SSLMode != pq.SSLModeVerifyFull || c.SSLMinProtocolVersion != "TLSv1.3" || len(c.Runtime) != 1 || c.Runtime["search_path"] != "ours" {
		t.Errorf("got %+v", c)
	}
	if want := (net.KeepAliveConfig{Enable: true, Idle: 30 * time.Second, Interval: 5 * time.Second, Count: 3}); a.keepAlive != want {
		t.Errorf("got %+v", a.keepAlive)
	}
	for raw, host := range map[string]string{"postgres://[::1]/app": "::1", "postgresql:///app?host=/run/db": "/run/db", "postgres://db": "db", "postgres://ada@db/app?host=other": "other"} {
		if _, c := parse(raw); c.Host != host || c.Port != 5432 {
			t.Errorf("%s leads to %s:%d", raw, c.Host, c.Port)
		}
	}
}
