package web

import (
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/ledger"
	"github.com/countersign-bot/countersign/review/pause"
	"github.com/countersign-bot/countersign/review/refuse"
)

const pausesPath = "/pauses"

// bannerPauses is how many pauses the banner spells out.
const bannerPauses = 3

// banner is the pauses that hold, as every page shows them.
type banner struct {
	Shown pause.List
	More  int
}

func bannerOf(pauses pause.List) banner {
	shown := min(len(pauses), bannerPauses)
	return banner{pauses[:shown], len(pauses) - shown}
}

func changesPauses(event ledger.Event) bool {
	return event.Type == ledger.EventPaused || event.Type == ledger.EventResumed
}

// pauseRank is empty if the reader may not pause the agent.
func (v *visit) pauseRank(agent string) (pause.Rank, error) {
	rank, err := v.engine.PauseRank(v.ctx, v.actor, agent)
	if refuse.CodeOf(err) != refuse.CodeUnavailable {
		return rank, nil
	}
	return "", err
}

// pauseLink leads from a page about an agent to the form that pauses it.
type pauseLink struct{ Agent, Href string }

// pauseLink is nil for a reader who may not pause the agent, and while it is paused.
func (v *visit) pauseLink(agent string, pauses pause.List) (*pauseLink, error) {
	if agent == "" || pauses.Foremost(agent) != nil {
		return nil, nil
	}
	if rank, err := v.pauseRank(agent); rank == "" {
		return nil, err
	}
	query := url.Values{"agent": {agent}}
	if v.r.Method == http.MethodGet {
		query.Set("back", v.r.URL.RequestURI())
	}
	return &pauseLink{agent, pausesPath + "?" + query.Encode()}, nil
}

type pausesPage struct {
	Holding []heldPause
	// Agents are those that the reader may pause. Agent is set if they came to pause that one.
	Agents      []string
	Agent, Back string
}

type heldPause struct {
	pause.Pause
	MayLift bool
}

func showPauses(v *visit) error {
	pauses, err := v.engine.Pauses(v.ctx, v.actor)
	if err != nil {
		return err
	}
	page := pausesPage{Back: v.r.FormValue("back")}
	if page.Agents, err = v.engine.Pausable(v.ctx, v.actor); err != nil {
		return err
	}
	if agent := v.query("agent"); slices.Contains(page.Agents, agent) {
		page.Agent = agent
	}
	for _, p := range pauses {
		rank, err := v.pauseRank(p.Agent)
		if err != nil {
			return err
		}
		page.Holding = append(page.Holding, heldPause{p, p.LiftedBy(rank, p.Agent)})
	}
	return v.show("pauses", frame{Title: "Pause", Section: "pauses", Source: pausesPath, Page: page})
}

func pauseAgent(v *visit) error { return v.changePause(v.engine.Pause) }

func resumeAgent(v *visit) error { return v.changePause(v.engine.Resume) }

func (v *visit) changePause(change func(context.Context, identity.Actor, string, string) (pause.Change, error)) error {
	changed, err := change(v.ctx, v.actor, v.posted("agent"), v.posted("reason"))
	if err != nil {
		return v.retry(err, showPauses)
	}
	if back := v.posted("back"); back != "" {
		return v.done(localPath(back), changed.String())
	}
	return v.done(pausesPath, changed.String())
}
