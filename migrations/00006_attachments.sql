-- +goose Up
CREATE TABLE attachments (
    review_id TEXT NOT NULL,
    position  BIGINT NOT NULL,
    -- Base64, so that a backup holds it like any other text.
    data      TEXT NOT NULL,
    PRIMARY KEY (review_id, position)
);

-- What a person has typed into a chat form that takes more than one step.
CREATE TABLE unsent_forms (
    name       TEXT PRIMARY KEY,
    person_id  TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    -- Encrypted, and in base64.
    doc        TEXT NOT NULL
);
CREATE INDEX unsent_forms_by_person ON unsent_forms (person_id, expires_at);
CREATE INDEX unsent_forms_by_expiry ON unsent_forms (expires_at);
