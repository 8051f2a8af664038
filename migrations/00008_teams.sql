-- What a whole company needs: pauses, budgets, private reviews and ways to join.

-- +goose Up
-- Pauses.


-- Budgets.


-- Private reviews.
-- readers lists the groups that alone may read a row, and is empty for a public one.
ALTER TABLE reviews ADD COLUMN readers TEXT NOT NULL DEFAULT '';
CREATE INDEX reviews_private ON reviews (id, readers) WHERE readers <> '';
ALTER TABLE events ADD COLUMN readers TEXT NOT NULL DEFAULT '';
CREATE INDEX events_private ON events (seq, readers, review_id, agent, type) WHERE readers <> '';
ALTER TABLE notifications ADD COLUMN readers TEXT NOT NULL DEFAULT '';
ALTER TABLE notifications ADD COLUMN review_id TEXT NOT NULL DEFAULT '';


-- Joining.


-- Sign-in.


-- Lists.

