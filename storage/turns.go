package storage

import (
	"sync/atomic"
	"time"
)

// lockedAfterLoss is how many of an agent's changes go straight to a transaction after one of its drafts failed a guard.
// What failed one often fails the next, and PostgreSQL logs each failure.
const lockedAfterLoss = 20

// agentLine is where one agent's changes wait for each other on this node, holding no connection meanwhile.
type agentLine struct {
	front chan struct{}
	// turn is the agent's last that this node has heard of. It grants nothing: a draft's commit checks it.
	turn atomic.Int64
	// locked counts down from lockedAfterLoss. It belongs to whoever is at the front.
	locked int
}

func (p *pool) lineOf(agent string) *agentLine {
	line, found := p.lines.Load(agent)
	if !found {
		line, _ = p.lines.LoadOrStore(agent, &agentLine{front: make(chan struct{}, 1)})
	}
	return line.(*agentLine)
}

func (l *agentLine) heard(turn int64) {
	for known := l.turn.Load(); turn > known && !l.turn.CompareAndSwap(known, turn); {
		known = l.turn.Load()
	}
}

func (l *agentLine) lost() {
	if l != nil {
		l.locked = lockedAfterLoss
	}
}

func (l *agentLine) leave() {
	if l != nil {
		<-l.front
	}
}

// takenTurn is one that counts once its change has committed.
type takenTurn struct {
	line *agentLine
	turn int64
}

// LockAgent implements review.Tx. Each change under this lock stores a new turn, by which a draft can tell that there was none since it began.
func (t *tx) LockAgent(agent string) error {
	if !t.pool.postgres {
		return nil
	}
	line, name := t.pool.lineOf(agent), "agent/"+agent
	for _, taken := range t.turns {
		if taken.line == line {
			return nil
		}
	}
	var err error
	if t.draft == nil {
		err = t.Lock(name)
	} else {
		err = t.guardAgent(line, name, agent)
	}
	if err != nil {
		return err
	}
	// A turn is a time, so that none comes round again in a database that was set back.
	next := max(line.turn.Load()+1, time.Now().UnixMicro())
	t.turns = append(t.turns, takenTurn{line, next})
	return t.holdRow(agent, `INSERT INTO agent_turns (agent, turn) VALUES (?, ?)
		ON CONFLICT (agent) DO UPDATE SET turn = greatest(excluded.turn, agent_turns.turn + 1)`, agent, next)
}

func (t *tx) guardAgent(line *agentLine, name, agent string) error {
	d := t.draft
	if d.line != nil {
		return d.abandon()
	}
	select {
	case line.front <- struct{}{}:
		d.line = line
	case <-t.ctx.Done():
		return t.fail("wait for the agent's earlier requests", t.ctx.Err())
	}
	if line.locked > 0 {
		line.locked--
		return d.abandon()
	}
	if line.turn.Load() == 0 {
		return d.abandon() // The agent may have no row yet for the guard to lock.
	}
	d.guard(tryLock, name)
	d.guard(`(SELECT turn FROM agent_turns WHERE agent = ? FOR UPDATE SKIP LOCKED) = ?`, agent, line.turn.Load())
	return nil
}

func (t *tx) tookTurns() {
	for _, taken := range t.turns {
		taken.line.heard(taken.turn)
	}
}
