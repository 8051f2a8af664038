package credential

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const (
	value       = "gk_4f9Qz7LmP2xV8rT1"
	placeholder = "countersign-credential-shop"
)

func TestASettingReadsAsPeopleTypeIt(t *testing.T) {
	want := []Credential{{Name: "shop", Hosts: []string{"api.example.com:443", "[::1]:8443"}, File: "/my keys/shop", Agents: []string{"hermes", "athena"}, Headers: []string{"X-Api-Key", "Authorization"}}}
	for _, text := range []string{
		"host=api.example.com,[::1]:8443 file=/my keys/shop agents=hermes,athena header=X-Api-Key,Authorization",
		`'host="api.example.com","[::1]:8443" agents=hermes athena header=X-Api-Key:, Authorization: file=/my keys/shop;'`,
		`Header = x-api-key, authorization, File="/my keys/shop"; agents=Hermes, athena` + "\n\tHOST=https://API.example.com./, [::1]:08443 ",
	} {
		if got, err := FromEnvironment([]string{"PATH=/bin", SettingPrefix + "SHOP=" + text}); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s\ngives %+v, %v", text, got, err)
		}
	}
}

func TestAWrongSettingNamesItsCauseAndQuotesNoSecret(t *testing.T) {
	for entry, want := range map[string]string{
		"SHOP=" + value: "not hold it", "SHOP=host=a.example": "either a file or an env", "SHOP=file=/k": "needs a host",
		"SHOP=host=a.example file=/k env=K": "either", "SHOP=host=a.example value=" + value: "number 2 is unknown", "SHOP=host=a host=b": "repeated",
		"SHOP=host=*.example.com env=K": "exact", "SHOP=host=http://a.example env=K": "https", "SHOP=host=a.example/v1 env=K": "no path", "SHOP=host=a:0 env=K": "exact",
		"SHOP=host=a env=$K": "no $", "SHOP=host=a env=COUNTERSIGN_SECRET": "not one of Countersign's", "SHOP=host=a env=K header=Host": "header must",
		"SHOP=host=a env=K agents=": "agents is empty", "SHOP=host=a env=K agents=,": "agents is empty", "SHOP=host=a env=K agents=ci-*": "exact names",
		"MY-SHOP=host=a env=K": "Rename", "=host=a env=K": "Rename",
	} {
		_, err := FromEnvironment([]string{SettingPrefix + entry})
		if err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), SettingPrefix) || strings.Contains(err.Error(), value) {
			t.Errorf("%s gives %v, want %q", entry, err, want)
		}
	}
}

func TestASecretPastedAnywhereInASettingIsNeverShown(t *testing.T) {
	t.Setenv("SHOP_KEY", value)
	// No pattern tells this one from a name.
	const pasted = "velvet_harbour_kite"
	for _, text := range []string{
		"%", "host=a.example env=%", "host=a.example file=%", "host=a.example file=/run/key %", "host=a.example % env=SHOP_KEY", "host=a.example env=SHOP_KEY %",
		"host=a.example env=SHOP_KEY=%", "host=https://me:%@a.example env=SHOP_KEY", "host=a.example env=SHOP_KEY header=X-Api-Key %", "host=a.example env=SHOP_KEY header=X-Api-Key: %",
	} {
		all, err := FromEnvironment([]string{SettingPrefix + "SHOP=" + strings.ReplaceAll(text, "%", pasted)})
		if err == nil {
			_, err = Open(all)
		}
		if err == nil || strings.Contains(strings.ToLower(err.Error()), pasted) {
			t.Errorf("%s gives %v", text, err)
		}
	}
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	c := Credential{Name: "shop", File: filepath.Join(t.TempDir(), "key")}
	if _, err := c.Value(); err == nil || !strings.Contains(err.Error(), "no such file") {
		t.Errorf("a missing file gives %v", err)
	}
	if _, err := (Credential{File: t.TempDir()}).Value(); err == nil || !strings.Contains(err.Error(), "no plain") {
		t.Errorf("a folder gives %v", err)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(value + "\r\n")
	for content, problem := range map[string]string{
		value: "", value + "\n": "", "\uFEFF" + value + "\r\n": "", "\n  " + value + " \n\n": "", utf16: "",
		" \n": "holds nothing", "hunter2\n": "fewer than 12", "Bearer " + value: "one word", value + "\n" + value: "one word",
		`"` + value + `"`: "quote", placeholder: "the placeholder",
	} {
		if err := os.WriteFile(c.File, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := c.Value()
		if problem == "" && got != value || problem != "" && (err == nil || !strings.Contains(err.Error(), problem) || strings.Contains(err.Error(), value)) {
			t.Errorf("%q gives %q, %v", content, got, err)
		}
	}
}

func basic(login string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(login)) }

func shopVault(t testing.TB) *Vault {
	t.Setenv("SHOP_KEY", value)
	all, err := FromEnvironment([]string{
		SettingPrefix + "SHOP=host=api.example.com env=SHOP_KEY agents=hermes", SettingPrefix + "KEYED=host=api.example.com env=SHOP_KEY header=X-Api-Key",
		SettingPrefix + "EITHER=host=api.example.com env=SHOP_KEY header=X-Api-Key,Authorization",
	})
	if err != nil {
		t.Fatal(err)
	}
	v, err := Open(all)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

var shop = &url.URL{Scheme: "https", Host: "api.example.com"}

func TestACredentialGoesOnlyWhereOneBelongs(t *testing.T) {
	v := shopVault(t)
	for sent, want := range map[string]string{
		"Bearer " + placeholder: "Bearer " + value, "token  " + placeholder: "token " + value, placeholder: value,
		basic("git:" + placeholder): basic("git:" + value), basic(placeholder + ":"): basic(value + ":"),
		"Bearer my-own-token": "Bearer my-own-token", "Basic !": "Basic !",
	} {
		header := http.Header{"Authorization": {sent}, "X-Api-Key": {"countersign-credential-keyed"}, "X-Note": {"about " + placeholder}}
		claim, err := v.Claim("hermes", "POST", shop, header)
		got, _ := v.Fill(claim, header)
		if err != nil || !reflect.DeepEqual(got, http.Header{"Authorization": {want}, "X-Api-Key": {value}, "X-Note": {"about " + placeholder}}) || header.Get("Authorization") != sent {
			t.Errorf("%s became %v, %v", sent, got, err)
		}
	}
}

func TestACredentialGoesInEachOfItsHeaders(t *testing.T) {
	v, header := shopVault(t), http.Header{"Authorization": {"Bearer countersign-credential-either"}, "X-Api-Key": {"countersign-credential-either"}}
	claim, err := v.Claim("hermes", "POST", shop, header)
	got, _ := v.Fill(claim, header)
	if err != nil || !reflect.DeepEqual(got, http.Header{"Authorization": {"Bearer " + value}, "X-Api-Key": {value}}) || !reflect.DeepEqual(claim.Names(), []string{"either"}) {
		t.Errorf("got %v for %v, %v", got, claim.Names(), err)
	}
}

func TestAPlaceholderThatCannotBeHonouredIsRefused(t *testing.T) {
	v := shopVault(t)
	const here, bearer = "https://api.example.com/", "Authorization: Bearer " + placeholder
	for _, c := range [][]string{
		{"only to https://api.example.com.", "hermes", "GET", "https://api.example.com.evil.example/", bearer},
		{"only to", "hermes", "GET", "https://api.example.com:8443/", bearer},
		{"only to", "hermes", "GET", "http://api.example.com:443/", bearer},
		{"not for athena", "athena", "GET", here, bearer},
		{"holds no credential", "hermes", "GET", here, bearer + "2"},
		{"only in the header Authorization", "hermes", "GET", here, "User-Agent: " + placeholder},
		{"only in the header X-Api-Key, and its placeholder is in Authorization", "hermes", "GET", here, "Authorization: Bearer countersign-credential-keyed"},
		{"does not fill in", "hermes", "GET", here, "Authorization: Basic " + placeholder},
		{"does not fill in", "hermes", "GET", here, "Authorization: Digest " + placeholder},
		{"does not fill in", "hermes", "GET", here, "Authorization: Bearer countersign-credential-SHOP"},
		{"does not fill in", "hermes", "GET", here, bearer + ", Bearer other"},
		{"does not fill in", "hermes", "GET", here, "Authorization: " + basic(placeholder+":"+placeholder)},
		{"echo", "hermes", "TRACE", here, bearer},
		{"echo", "hermes", "POST", here + "?_method=trace", bearer},
		{"echo", "hermes", "GET", here, bearer, "X-Http-Method-Override: track"},
		{"another server", "hermes", "GET", here, bearer, "X_forwarded_host: evil.example"},
	} {
		target, _ := url.Parse(c[3])
		header := http.Header{}
		for _, line := range c[4:] {
			name, text, _ := strings.Cut(line, ": ")
			header.Set(name, text)
		}
		if _, err := v.Claim(c[1], c[2], target, header); err == nil || !strings.Contains(err.Error(), c[0]) {
			t.Errorf("%q gives %v", c, err)
		}
	}
}

func FuzzClaim(f *testing.F) {
	f.Add("Authorization", "Bearer "+placeholder, "host=api.example.com:443 file=/k agents=a,b")
	f.Add("X-Note", basic("a:"+placeholder), "host=[::1] env=K header=X-Key")
	v := shopVault(f)
	f.Fuzz(func(t *testing.T, name, text, setting string) {
		if all, err := FromEnvironment([]string{SettingPrefix + "A=" + setting}); err == nil && (all[0].Hosts == nil || all[0].File+all[0].Variable == "") {
			t.Errorf("%q gives %+v", setting, all)
		}
		header := http.Header{name: {text}}
		claim, err := v.Claim("hermes", "GET", shop, header)
		if filled, _ := v.Fill(claim, header); err == nil && !reflect.DeepEqual(filled, header) && name != "Authorization" && name != "X-Api-Key" {
			t.Errorf("%v became %v", header, filled)
		}
	})
}
