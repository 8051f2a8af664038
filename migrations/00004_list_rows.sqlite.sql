-- Lists read rows of a bounded size.

-- +goose Up
-- A large review keeps its document here. Its row then has an empty doc, a brief, and the document's size in bytes.
CREATE TABLE review_documents (id TEXT PRIMARY KEY, doc TEXT NOT NULL);
ALTER TABLE reviews ADD COLUMN brief TEXT NOT NULL DEFAULT '';
ALTER TABLE reviews ADD COLUMN size BIGINT NOT NULL DEFAULT 0;

-- Whom the review waits for. Set only while it is open.
ALTER TABLE reviews ADD COLUMN audience TEXT NOT NULL DEFAULT '';
CREATE INDEX reviews_by_audience ON reviews (audience, created_at, id) WHERE audience <> '';

-- Who voted on an action. Set only while it is open or its approval can be spent.
ALTER TABLE reviews ADD COLUMN voters TEXT NOT NULL DEFAULT '';
CREATE INDEX reviews_with_voters ON reviews (closed_at) WHERE voters <> '';

-- A long artifact has a brief too. Its columns go before doc, which SQLite would else have to read past.
CREATE TABLE artifacts_with_briefs (
    id         TEXT PRIMARY KEY,
    agent      TEXT NOT NULL,
    badge      TEXT NOT NULL UNIQUE,
    updated_at BIGINT NOT NULL,
    brief      TEXT NOT NULL DEFAULT '',
    size       BIGINT NOT NULL DEFAULT 0,
    doc        TEXT NOT NULL
);
INSERT INTO artifacts_with_briefs (id, agent, badge, updated_at, doc) SELECT id, agent, badge, updated_at, doc FROM artifacts;
DROP TABLE artifacts;
ALTER TABLE artifacts_with_briefs RENAME TO artifacts;
CREATE INDEX artifacts_by_time ON artifacts (updated_at, id);

-- The values for older rows come from Go: storage fills them in, and then deletes this setting.
INSERT INTO settings (name, value) SELECT 'rows_unfiled', '' WHERE EXISTS (SELECT 1 FROM reviews) OR EXISTS (SELECT 1 FROM artifacts);
