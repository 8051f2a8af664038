-- Lists read rows of a bounded size.

-- +goose Up
-- A large review keeps its document here. Its row then has an empty doc, a brief, and the document's size in bytes.
CREATE TABLE review_documents (id TEXT PRIMARY KEY, doc TEXT NOT NULL);
ALTER TABLE reviews ADD COLUMN brief TEXT NOT NULL DEFAULT '';
ALTER TABLE reviews ADD COLUMN size BIGINT NOT NULL DEFAULT 0;

-- Whom the review waits for. Set only while it is open. Its keys are searched by their first bytes.
ALTER TABLE reviews ADD COLUMN audience TEXT COLLATE "C" NOT NULL DEFAULT '';
CREATE INDEX reviews_by_audience ON reviews (audience, created_at, id) WHERE audience <> '';

-- Who voted on an action. Set only while it is open or its approval can be spent.
ALTER TABLE reviews ADD COLUMN voters TEXT NOT NULL DEFAULT '';
CREATE INDEX reviews_with_voters ON reviews (closed_at) WHERE voters <> '';

-- A long artifact has a brief too.
ALTER TABLE artifacts ADD COLUMN brief TEXT NOT NULL DEFAULT '';
ALTER TABLE artifacts ADD COLUMN size BIGINT NOT NULL DEFAULT 0;

-- The values for older rows come from Go: storage fills them in, and then deletes this setting.
INSERT INTO settings (name, value) SELECT 'rows_unfiled', '' WHERE EXISTS (SELECT 1 FROM reviews) OR EXISTS (SELECT 1 FROM artifacts);
