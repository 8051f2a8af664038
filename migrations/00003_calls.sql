-- +goose Up
CREATE TABLE calls (
    -- Both are keyed hashes: of the agent, the session and the call's ID, and of the action.
    name       TEXT PRIMARY KEY,
    digest     TEXT NOT NULL,
    decided_at BIGINT NOT NULL,
    doc        TEXT NOT NULL
);
CREATE INDEX calls_by_digest ON calls (digest, decided_at);
CREATE INDEX calls_by_time ON calls (decided_at);
