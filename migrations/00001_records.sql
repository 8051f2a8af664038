-- Times are microseconds since 1970, and 0 for none. A doc column holds the whole record as JSON;
-- the columns beside it repeat what queries need.

-- +goose Up
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE people (id TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE, doc TEXT NOT NULL);

CREATE TABLE credentials (
    id         TEXT PRIMARY KEY,
    hash       TEXT NOT NULL UNIQUE,
    person_id  TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    doc        TEXT NOT NULL
);
CREATE INDEX credentials_by_person ON credentials (person_id);

CREATE TABLE agent_keys (
    id           TEXT PRIMARY KEY,
    hash         TEXT NOT NULL UNIQUE,
    agent        TEXT NOT NULL,
    last_used_at BIGINT NOT NULL DEFAULT 0,
    doc          TEXT NOT NULL
);
CREATE INDEX agent_keys_by_agent ON agent_keys (agent);

CREATE TABLE policies (version BIGINT PRIMARY KEY, doc TEXT NOT NULL);

CREATE TABLE reviews (
    id              TEXT PRIMARY KEY,
    kind            TEXT NOT NULL,
    agent           TEXT NOT NULL,
    session_id      TEXT NOT NULL,
    link            TEXT NOT NULL,
    revises         TEXT NOT NULL,
    digest          TEXT NOT NULL,
    target_version  TEXT NOT NULL,
    created_at      BIGINT NOT NULL,
    expires_at      BIGINT NOT NULL,
    status          TEXT NOT NULL,
    outcome         TEXT NOT NULL,
    rules           TEXT NOT NULL,
    -- Set only while the review is open or its approval can be spent.
    target          TEXT NOT NULL,
    idempotency_key TEXT NOT NULL,
    closed_at       BIGINT NOT NULL,
    remind_at       BIGINT NOT NULL,
    warned          BIGINT NOT NULL,
    search          TEXT NOT NULL,
    doc             TEXT NOT NULL
);
CREATE INDEX reviews_by_time ON reviews (created_at, id);
CREATE INDEX reviews_by_agent ON reviews (agent, created_at, id);
CREATE INDEX reviews_open ON reviews (created_at, id) WHERE status = 'open';
CREATE INDEX reviews_open_by_agent ON reviews (agent, created_at, id) WHERE status = 'open';
CREATE INDEX reviews_closed ON reviews (closed_at, id) WHERE status <> 'open';
CREATE INDEX reviews_by_kind ON reviews (kind, created_at, id) WHERE kind <> 'question';
CREATE INDEX reviews_by_session ON reviews (agent, session_id, created_at, id) WHERE session_id <> '';
CREATE INDEX reviews_by_link ON reviews (link, agent, created_at, id) WHERE link <> '';
CREATE INDEX reviews_by_revises ON reviews (revises, created_at, id) WHERE revises <> '';
CREATE INDEX reviews_by_digest ON reviews (digest, created_at, id) WHERE digest <> '';
CREATE INDEX reviews_by_target ON reviews (target) WHERE target <> '';
CREATE UNIQUE INDEX reviews_by_idempotency_key ON reviews (idempotency_key, agent) WHERE idempotency_key <> '';

CREATE TABLE sessions (
    id         TEXT NOT NULL,
    agent      TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    doc        TEXT NOT NULL,
    PRIMARY KEY (id, agent)
);

CREATE TABLE grants (
    id         TEXT PRIMARY KEY,
    agent      TEXT NOT NULL,
    session_id TEXT NOT NULL,
    ended_at   BIGINT NOT NULL,
    doc        TEXT NOT NULL
);
CREATE INDEX grants_unended ON grants (agent, session_id) WHERE ended_at = 0;

CREATE TABLE notifications (
    id         TEXT PRIMARY KEY,
    kind       TEXT NOT NULL,
    agent      TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    doc        TEXT NOT NULL
);
CREATE INDEX notifications_by_time ON notifications (created_at, id);
CREATE INDEX notifications_by_agent ON notifications (agent, created_at, id);

CREATE TABLE artifacts (
    -- "type/id"
    id         TEXT PRIMARY KEY,
    agent      TEXT NOT NULL,
    badge      TEXT NOT NULL UNIQUE,
    updated_at BIGINT NOT NULL,
    doc        TEXT NOT NULL
);
CREATE INDEX artifacts_by_time ON artifacts (updated_at, id);

CREATE TABLE deliveries (
    id              TEXT PRIMARY KEY,
    kind            TEXT NOT NULL,
    surface         TEXT NOT NULL,
    destination     TEXT NOT NULL,
    review_id       TEXT NOT NULL,
    notification_id TEXT NOT NULL,
    agent           TEXT NOT NULL,
    -- Its place in its lane: when it became due, or later if its agent has others waiting there.
    turn            BIGINT NOT NULL,
    wanted          BIGINT NOT NULL,
    created_at      BIGINT NOT NULL,
    wanted_at       BIGINT NOT NULL,
    next_at         BIGINT NOT NULL,
    shown           BIGINT NOT NULL DEFAULT 0,
    state           TEXT NOT NULL DEFAULT '',
    attempts        BIGINT NOT NULL DEFAULT 0,
    error           TEXT NOT NULL DEFAULT '',
    lasting         BIGINT NOT NULL DEFAULT 0,
    lease           TEXT NOT NULL DEFAULT '',
    leased_until    BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX deliveries_due ON deliveries (surface, destination, turn, id) WHERE shown < wanted;
CREATE INDEX deliveries_due_by_agent ON deliveries (agent, surface, destination, turn) WHERE shown < wanted;
CREATE INDEX deliveries_by_review ON deliveries (review_id);
CREATE INDEX deliveries_by_notification ON deliveries (notification_id) WHERE notification_id <> '';

CREATE TABLE claims (name TEXT PRIMARY KEY, expires_at BIGINT NOT NULL);

CREATE TABLE events (
    seq        BIGINT PRIMARY KEY,
    -- The event's time, or an earlier event's if that is later: it never falls as seq rises.
    ordered_at BIGINT NOT NULL,
    type       TEXT NOT NULL,
    kind       TEXT NOT NULL,
    agent      TEXT NOT NULL,
    session_id TEXT NOT NULL,
    review_id  TEXT NOT NULL,
    -- Its number among the events of its agent and type. Two lookups then count any window.
    nth        BIGINT NOT NULL,
    hash       TEXT NOT NULL,
    mac        TEXT NOT NULL,
    body       TEXT NOT NULL
);
CREATE INDEX events_by_time ON events (ordered_at, seq);
CREATE INDEX events_by_kind ON events (kind, seq);
CREATE INDEX events_by_agent ON events (agent, seq);
CREATE INDEX events_by_type ON events (agent, type, seq);
CREATE INDEX events_by_session ON events (session_id, seq) WHERE session_id <> '';
CREATE INDEX events_by_review ON events (review_id, seq) WHERE review_id <> '';

CREATE TABLE event_totals (
    agent TEXT NOT NULL,
    type  TEXT NOT NULL,
    total BIGINT NOT NULL,
    PRIMARY KEY (agent, type)
);
