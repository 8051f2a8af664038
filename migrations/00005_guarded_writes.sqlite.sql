-- SQLite has one writer, and needs no guards. This keeps the schema's version the same on both databases.

-- +goose Up
SELECT 1;
