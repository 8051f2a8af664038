-- What a whole company needs: pauses, budgets, private reviews and ways to join.

-- +goose Up
-- An empty agent stands for all of them.
CREATE TABLE pauses (agent TEXT NOT NULL, set_as TEXT NOT NULL, doc TEXT NOT NULL, PRIMARY KEY (agent, set_as));
-- The reviews that show a pause, so that its end finds them.
CREATE TABLE pause_marks (review_id TEXT PRIMARY KEY);

CREATE TABLE budget_entries (
    account TEXT NOT NULL,
    charged_at BIGINT NOT NULL,
    agent TEXT NOT NULL,
    doc TEXT NOT NULL,
    PRIMARY KEY (account, charged_at)
);
CREATE INDEX budget_entries_by_time ON budget_entries (charged_at);

CREATE TABLE budget_receipts (
    name TEXT PRIMARY KEY,
    paid_at BIGINT NOT NULL,
    doc TEXT NOT NULL
);
CREATE INDEX budget_receipts_by_time ON budget_receipts (paid_at);

-- readers lists the groups that alone may read a row, and is empty for a public one.
ALTER TABLE reviews ADD COLUMN readers TEXT NOT NULL DEFAULT '';
CREATE INDEX reviews_private ON reviews (id, readers) WHERE readers <> '';
ALTER TABLE events ADD COLUMN readers TEXT NOT NULL DEFAULT '';
CREATE INDEX events_private ON events (seq, readers, review_id, agent, type) WHERE readers <> '';
ALTER TABLE notifications ADD COLUMN readers TEXT NOT NULL DEFAULT '';
ALTER TABLE notifications ADD COLUMN review_id TEXT NOT NULL DEFAULT '';
ALTER TABLE artifacts ADD COLUMN readers TEXT NOT NULL DEFAULT '';

CREATE TABLE pairings (
    code       TEXT PRIMARY KEY,
    hash       TEXT NOT NULL UNIQUE,
    state      TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    doc        TEXT NOT NULL
);

-- read_by holds the IDs of the people who marked this one notification as read, each followed by a space.
ALTER TABLE notifications ADD COLUMN read_by TEXT NOT NULL DEFAULT '';
-- approval says what became of one that was not spent. Older rows get their value, and a new search text, from storage.
ALTER TABLE reviews ADD COLUMN approval TEXT NOT NULL DEFAULT 'unindexed';
CREATE INDEX reviews_unindexed ON reviews (id) WHERE approval = 'unindexed';
