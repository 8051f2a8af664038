-- +goose Up
CREATE TABLE event_queue (id INTEGER PRIMARY KEY, mac TEXT NOT NULL, body TEXT NOT NULL);
