package web

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io/fs"
	"net/http"
)

//go:embed assets templates
var embedded embed.FS

// asset is a static file. Its address holds its hash, so that browsers may keep it for good.
type asset struct {
	contentType, hash string
	body              []byte
}

type assets map[string]asset

func loadAssets() (assets, error) {
	loaded := assets{}
	for _, bundle := range []struct{ name, pattern, contentType string }{
		{"app.css", "assets/*.css", "text/css; charset=utf-8"},
		{"app.js", "assets/*.js", "text/javascript; charset=utf-8"},
		{"icon.svg", "assets/icon.svg", "image/svg+xml"},
	} {
		paths, err := fs.Glob(embedded, bundle.pattern)
		if err != nil {
			return nil, err
		}
		var body []byte
		for _, path := range paths {
			part, err := embedded.ReadFile(path)
			if err != nil {
				return nil, err
			}
			body = append(body, part...)
		}
		sum := sha256.Sum256(body)
		loaded[bundle.name] = asset{bundle.contentType, hex.EncodeToString(sum[:6]), body}
	}
	return loaded, nil
}

func (a assets) url(name string) string { return "/assets/" + name + "?v=" + a[name].hash }

func (a assets) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	file, ok := a[r.PathValue("name")]
	if !ok {
		http.NotFound(w, r)
		return
	}
	if r.URL.Query().Get("v") == file.hash {
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	w.Header().Set("Content-Type", file.contentType)
	_, _ = w.Write(file.body)
}
