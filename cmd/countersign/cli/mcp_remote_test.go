package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRemoteFlagsReadTheirValues(t *testing.T) {
	file := filepath.Join(t.TempDir(), "my token")
	if err := os.WriteFile(file, []byte("\uFEFFfrom-a-file\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Chdir(filepath.Dir(file))
	t.Setenv("SHOP_TOKEN", " from-a-variable\n")
	t.Setenv("SHOP_URL", "HTTPS://Shop.test/s/abc#top")
	config, err := remoteFlags{URL: "env:SHOP_URL", Header: []string{"authorization:Bearer env:SHOP_TOKEN ", " X-Key : file:my token", "X-Key: a, dotenv:b"}}.config()
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, h := range config.Headers {
		got = append(got, h.Name, h.Value, h.Source)
	}
	if want := "authorization|Bearer from-a-variable|env:SHOP_TOKEN|X-Key|from-a-file|file:" + file + "|X-Key|a, dotenv:b|"; strings.Join(got, "|") != want {
		t.Errorf("the headers are %q", got)
	}
	if config.URL.String() != "https://shop.test/s/abc" || !config.SecretURL {
		t.Errorf("the address is %+v", config)
	}
	for _, f := range []remoteFlags{{URL: "http://localhost:1/mcp"}, {URL: " http://[::1]/mcp"}, {URL: "http://shop.test", AllowHTTP: true}} {
		if config, err := f.config(); err != nil || config.SecretURL {
			t.Errorf("%+v gives %+v, %v", f, config, err)
		}
	}
}

func TestRemoteFlagsNameTheFaultAndNotTheValue(t *testing.T) {
	t.Setenv("TWO_LINES", "hush\nhush")
	t.Setenv("COUNTERSIGN_SECRET", "hush-of-our-own")
	t.Setenv("A_COPY", "hush-of-our-own")
	header := func(text string) remoteFlags { return remoteFlags{URL: "https://shop.test", Header: []string{text}} }
	for want, f := range map[string]remoteFlags{
		"a whole http or https URL":     {URL: "shop.test/hush"},
		"holds a user or password":      {URL: "https://ada:hush@shop.test"},
		"--allow-http":                  {URL: "http://localhost.shop.test/hush"},
		"--header number 1":             header("Bearer hush"),
		"sets itself":                   header("mcp-session-id: hush"),
		"needs a value":                 header("X-Key: "),
		"on one line":                   header("X-Key: env:TWO_LINES"),
		"not set":                       header("X-Key: env:hush"),
		"Countersign's own variables":   header("X-Key: env:COUNTERSIGN_SECRET"),
		"a credential of Countersign's": header("X-Key: env:A_COPY"),
		"no such file":                  header("X-Key: file:" + filepath.Join(t.TempDir(), "none")),
		"not a regular file":            header("X-Key: file:" + t.TempDir()),
	} {
		if _, err := f.config(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%+v gives %v, want %q", f, err, want)
		}
	}
}
