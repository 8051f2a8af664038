package web

import (
	"bytes"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/adapters/httpstatus"
	"github.com/countersign-bot/countersign/review"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/platform"
	"github.com/countersign-bot/countersign/review/plural"
	"github.com/countersign-bot/countersign/review/refuse"
	"github.com/countersign-bot/countersign/review/sheet"
	"github.com/countersign-bot/countersign/review/visible"
)

// countedAtMost is where the counts in the title and the sidebar stop.
const countedAtMost = 99

// frame is what surrounds a page.
type frame struct {
	Title, Section string
	Page           any

	Me              *identity.Person
	Waiting, Unread string
	Pauses          banner
	// Agent is whom the page is about, if anyone. PauseLink is then set for those who may pause it.
	Agent     string
	PauseLink *pauseLink
	// Source is the address that live regions are read from.
	Source string
	// Interest is what those regions show.
	Interest interest
	// Still marks a page that follows no changes.
	Still bool
	// Live says that only those regions will be used, so bulky parts can be left out.
	Live    bool
	Flash   string
	Receipt *receipt
	Refused *refuse.Error
	// Form is what was typed into a refused form.
	Form url.Values
	// Returned says that the page's fields hold what was just sent, and DrawnFor is the value of drawnForField.
	Returned bool
	DrawnFor string
}

func (s *site) parsePages() (map[string]*template.Template, error) {
	shared, err := template.New("").Funcs(s.functions()).ParseFS(embedded, "templates/*.html")
	if err != nil {
		return nil, err
	}
	files, err := fs.Glob(embedded, "templates/pages/*.html")
	if err != nil {
		return nil, err
	}
	pages := map[string]*template.Template{}
	for _, file := range files {
		page, err := shared.Clone()
		if err != nil {
			return nil, err
		}
		if pages[strings.TrimSuffix(path.Base(file), ".html")], err = page.ParseFS(embedded, file); err != nil {
			return nil, err
		}
	}
	return pages, nil
}

func (s *site) functions() template.FuncMap {
	return template.FuncMap{
		"asset": s.assets.url, "formID": s.newFormID,
		"text": visible.Text, "line": visible.Line, "code": visible.Code,
		"sentence": sentence, "markdown": markdown, "chatText": chatText, "marked": marked, "gist": gist, "clip": clip.Runes, "join": strings.Join,
		"initial": initial, "counted": plural.Count[int], "size": size, "duration": duration, "title": capitalized,
		"ago":  func(t time.Time) template.HTML { return timeElement(t, "", relative(t, s.engine.Now())) },
		"date": func(t time.Time) template.HTML { return timeElement(t, " data-exact", exactTime(t)) },
		"kind": kindMark, "row": plainRow, "listed": sheet.ListedGrant, "state": stateMark,
		"artifactState": artifactMark, "level": levelMark, "event": s.describeEvent,
		"platforms": s.platforms, "surface": func(name string) string { return capitalized(s.platforms().Title(name)) },
		"artifactPath": artifactPath, "sessionPath": sessionPath,
	}
}

func (s *site) platforms() platform.List { return s.engine.Identity().Platforms() }

// show draws a signed-in page inside the frame.
func (v *visit) show(name string, f frame) error {
	mine, err := v.engine.Count(v.ctx, v.actor, review.Filter{ForMe: true, Paging: review.Paging{Limit: countedAtMost + 1}})
	if err != nil {
		return err
	}
	unread, err := v.feed.Unread(v.ctx, v.actor)
	if err != nil {
		return err
	}
	pauses, err := v.engine.Pauses(v.ctx, v.actor)
	if err != nil {
		return err
	}
	f.Pauses = bannerOf(pauses)
	if f.PauseLink, err = v.pauseLink(f.Agent, pauses); err != nil {
		return err
	}
	f.Me, f.Waiting, f.Unread, f.Live = v.actor.Person, badgeCount(mine), badgeCount(unread), v.live()
	f.Returned, f.DrawnFor = v.typedAnswer() != "" || v.posted(messageField) != "" || v.r.PostForm.Has("source"), v.drawnFor()
	if f.Source == "" && !f.Still {
		f.Source = v.r.URL.RequestURI()
	}
	if !f.Live {
		f.Flash, f.Receipt = v.jar.take(v.w, v.r, flashCookie), v.takeReceipt()
	}
	return v.draw(name, f)
}

func (v *visit) draw(name string, f frame) error {
	status := http.StatusOK
	if f.Refused = v.refused; f.Refused != nil {
		status, f.Form = httpstatus.Of(f.Refused.Code), v.r.PostForm
	}
	var page bytes.Buffer
	if err := v.pages[name].ExecuteTemplate(&page, "document", f); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = page.WriteTo(v.w) // The browser has gone.
	return nil
}

func badgeCount(n int) string {
	switch {
	case n == 0:
		return ""
	case n > countedAtMost:
		return strconv.Itoa(countedAtMost) + "+"
	}
	return strconv.Itoa(n)
}

func artifactPath(artifactType, id string) string {
	return "/artifacts/" + url.PathEscape(artifactType) + "/" + url.PathEscape(id)
}

func sessionPath(agent, id string) string {
	return "/sessions/" + url.PathEscape(id) + "?agent=" + url.QueryEscape(agent)
}

func reviewPath(id string) string { return "/reviews/" + url.PathEscape(id) }
