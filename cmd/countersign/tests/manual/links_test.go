// Package manual_test checks that every link into the manual leads somewhere, and that errors name a fix that their reader can use.
package manual_test

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

var (
	// mention finds a page's path in source or settings, but not the end of a URL.
	mention = regexp.MustCompile(`(?:^|[^\w/])(docs/[\w/-]+\.\w+(?:#[\w-]+)?)`)
	// notInAnchors is what GitHub drops from a heading to make its anchor.
	notInAnchors = regexp.MustCompile(`[^\pL\pN_ -]`)
)

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	for _, link := range brokenLinks(t, os.DirFS("../../../..")) {
		t.Errorf("%s, which does not exist", link)
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	got := brokenLinks(t, fstest.MapFS{
		"README.md": {Data: []byte("[a](docs/a.md#rules-with-web_only) [b](docs/b.md) ![c](c.png) [d](https://example.com/d) `[e](e)`")},
		"docs/a.md": {Data: []byte("## Rules, with `web_only`\n\n```\n# Code\n```\n\n| A |\n| - |\n| [a](#code) [b](../README.md) |\n")},
		"main.go":   {Data: []byte("// See docs/a.md, docs/a.md#gone and https://example.com/docs/b.md.")},
	})
	want := []string{"README.md links to docs/b.md", "README.md links to c.png", "docs/a.md links to #code", "main.go links to docs/a.md#gone"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func brokenLinks(t *testing.T, repo fs.FS) (broken []string) {
	err := fs.WalkDir(repo, ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && file != "." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules" || entry.Name() == "testdata"):
			return fs.SkipDir
		}
		folder, links := linksOf(t, repo, file)
		for _, link := range links {
			if !leadsSomewhere(t, repo, file, folder, link) {
				broken = append(broken, fmt.Sprintf("%s links to %s", file, link))
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return broken
}

// linksOf gives a file's links, and the folder that they start from.
func linksOf(t *testing.T, repo fs.FS, file string) (folder string, links []string) {
	switch path.Ext(file) {
	case ".md":
		return path.Dir(file), parse(read(t, repo, file)).links
	case ".go", ".env", ".service":
		// Tests make up paths of their own.
		if !strings.HasSuffix(file, "_test.go") {
			for _, found := range mention.FindAllSubmatch(read(t, repo, file), -1) {
				links = append(links, string(found[1]))
			}
		}
	}
	return ".", links
}

func leadsSomewhere(t *testing.T, repo fs.FS, file, folder, link string) bool {
	u, err := url.Parse(link)
	if err != nil || u.IsAbs() {
		return err == nil
	}
	if u.Path != "" {
		file = path.Join(folder, u.Path)
	}
	if _, err := fs.Stat(repo, file); err != nil {
		return false
	}
	return u.Fragment == "" || slices.Contains(parse(read(t, repo, file)).anchors, u.Fragment)
}

type page struct{ links, anchors []string }

func parse(source []byte) (p page) {
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.Heading:
			words := notInAnchors.ReplaceAllString(strings.ToLower(string(node.Lines().Value(source))), "")
			p.anchors = append(p.anchors, strings.ReplaceAll(words, " ", "-"))
		}
		return ast.WalkContinue, nil
	})
	return p
}

func read(t *testing.T, repo fs.FS, file string) []byte {
	t.Helper()
	content, err := fs.ReadFile(repo, file)
	if err != nil {
		t.Fatal(err)
	}
	return content
}
