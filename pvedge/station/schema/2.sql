-- NULL for `normal`, and in rows from schema 1. A tablet that is not normal has a `cause` in `tablets` too.
ALTER TABLE inspections ADD COLUMN cause TEXT;

-- The station's own memory of the latest picture, so that it knows a repeat after a restart. One row.
CREATE TABLE last_picture (sha256 TEXT, tablets_digest TEXT);
INSERT INTO last_picture VALUES (
    (SELECT image_sha256 FROM inspections WHERE image_sha256 IS NOT NULL ORDER BY id DESC LIMIT 1), NULL
);
