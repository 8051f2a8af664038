-- +goose Up
-- Each change under an agent's lock stores a later turn. A backup leaves this table out.
CREATE TABLE agent_turns (agent TEXT PRIMARY KEY, turn BIGINT NOT NULL);

-- A write calls this when what it was decided on has changed. Nothing of it is kept, and the node decides again.
-- +goose StatementBegin
CREATE FUNCTION refuse_stale_write() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    RAISE serialization_failure USING MESSAGE = 'countersign: a record changed meanwhile, so this write is decided again';
END
$$;
-- +goose StatementEnd
