-- A lane serves live cards first, and some deliveries stand for others: the heads of threads, and gatherings.

-- +goose Up
-- The values are those of review.Priority. The default is that of closed cards and notifications.
ALTER TABLE deliveries ADD COLUMN priority BIGINT NOT NULL DEFAULT 3;
UPDATE deliveries SET priority = CASE WHEN shown = 0 THEN 0 ELSE 1 END
    WHERE shown < wanted AND kind = 'card' AND review_id IN (SELECT id FROM reviews WHERE status = 'open');
DROP INDEX deliveries_due;
DROP INDEX deliveries_due_by_agent;
CREATE INDEX deliveries_due ON deliveries (surface, destination, priority, turn, id) WHERE shown < wanted;
CREATE INDEX deliveries_due_by_agent ON deliveries (agent, surface, destination, priority, turn) WHERE shown < wanted;

-- On cards and notices. An older backup's rows take the default, which gathers none: one of them may be an alarm.
ALTER TABLE deliveries ADD COLUMN alone BIGINT NOT NULL DEFAULT 1;
UPDATE deliveries SET alone = 0 WHERE shown < wanted AND review_id <> '';
UPDATE deliveries SET priority = 1 WHERE shown < wanted AND kind = 'notice' AND review_id <> '';
ALTER TABLE deliveries ADD COLUMN gathered_in TEXT NOT NULL DEFAULT '';
CREATE INDEX deliveries_gathered ON deliveries (gathered_in) WHERE gathered_in <> '';

-- On heads and gatherings.
ALTER TABLE deliveries ADD COLUMN session_id TEXT NOT NULL DEFAULT '';
ALTER TABLE deliveries ADD COLUMN tally TEXT NOT NULL DEFAULT '';
ALTER TABLE deliveries ADD COLUMN surfaced_at BIGINT NOT NULL DEFAULT 0;
CREATE INDEX deliveries_for_others ON deliveries (kind, agent, session_id, surface, destination, created_at)
    WHERE kind NOT IN ('card', 'notice', 'callback');
