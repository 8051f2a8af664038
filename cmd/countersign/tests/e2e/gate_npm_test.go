package e2e_test

import (
	"archive/tar"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// npmRegistry serves one package, and no advisories, under any prefix.
var npmRegistry = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	const manifest = `"name":"pad","version":"1.0.0"`
	switch {
	case strings.HasSuffix(r.URL.Path, "/pad"):
		_, _ = fmt.Fprintf(w, `{"name":"pad","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{%s,"dist":{"tarball":"http://%s/pad.tgz"}}}}`, manifest, r.Host)
	case r.URL.Path == "/pad.tgz":
		zipped := gzip.NewWriter(w)
		archive := tar.NewWriter(zipped)
		_ = archive.WriteHeader(&tar.Header{Name: "package/package.json", Mode: 0o644, Size: int64(len(manifest) + 2)})
		_, _ = archive.Write([]byte("{" + manifest + "}"))
		_, _ = archive.Close(), zipped.Close()
	default:
		_, _ = w.Write([]byte("{}"))
	}
})

func TestGatedNpmInstallLeavesNoCard(t *testing.T) {
	const audit = "/-/npm/v1/security/advisories/bulk"
	d := newGateDesk(t, npmRegistry, "npm")
	// Through a proxy, npm checks a certificate for an IP address against the wrong name.
	plain := httptest.NewServer(d.noting(t, npmRegistry))
	t.Cleanup(plain.Close)
	npm := func(registry string, args ...string) string {
		got := d.agent(append([]string{"npm", "--registry", registry, "--audit", "--no-update-notifier", "--no-fund", "--fetch-retries=0"}, args...)...)
		return got.Stdout + got.Stderr
	}
	d.site.File("package.json", `{"name":"shop","version":"1.0.0"}`)
	noCards := d.ada.Run("inbox")

	cliHas(t, npm(plain.URL, "install", "pad"), "added 1 package", "found 0 vulnerabilities")
	d.arrived("POST "+audit+" gzip", 1)

	// Beneath a prefix it is like a company's registry, of which the rules know nothing.
	cliHas(t, npm(plain.URL+"/corp", "ci"), "added 1 package")
	d.arrived("POST /corp"+audit+" gzip", 0)
	if cards := d.ada.Run("inbox"); cards != noCards {
		t.Errorf("the installs left cards:\n%s", cards)
	}

	npm(plain.URL+"/corp", "audit")
	cliHas(t, d.ada.Run("inbox"), "POST")
	d.arrived("POST /corp"+audit+" gzip", 0)
}
