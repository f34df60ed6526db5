-- A log is made, and an older one brought up to date, by running these files in order.

CREATE TABLE inspections (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time TEXT NOT NULL,
    station TEXT NOT NULL,
    lot TEXT,
    part_id TEXT,
    source TEXT NOT NULL,
    verdict TEXT NOT NULL CHECK (verdict IN ('normal', 'review', 'retake', 'defective')),
    reason TEXT,
    tablets TEXT NOT NULL, -- JSON: [{box, score, verdict, reason}]
    image_sha256 TEXT,
    model TEXT NOT NULL,
    model_digest TEXT NOT NULL,
    backend TEXT NOT NULL,
    device TEXT NOT NULL,
    threshold REAL NOT NULL,
    review_threshold REAL NOT NULL,
    elapsed_ms REAL NOT NULL,
    latency_ms REAL NOT NULL,
    skipped INTEGER NOT NULL,
    drift TEXT NOT NULL, -- JSON: the measures in alarm
    picture TEXT
);
CREATE INDEX inspections_by_time ON inspections (time);
CREATE INDEX inspections_by_lot ON inspections (lot) WHERE lot IS NOT NULL;
CREATE INDEX reviews ON inspections (id) WHERE verdict = 'review';

-- Only ever added to. An inspection's latest decision is the one that stands.
CREATE TABLE decisions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    inspection_id INTEGER NOT NULL REFERENCES inspections (id),
    time TEXT NOT NULL,
    decision TEXT NOT NULL CHECK (decision IN ('accept', 'reject')),
    person TEXT NOT NULL,
    note TEXT
);
CREATE INDEX decisions_by_inspection ON decisions (inspection_id);

CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time TEXT NOT NULL,
    lot TEXT,
    kind TEXT NOT NULL,
    message TEXT NOT NULL,
    skipped INTEGER NOT NULL
);

-- The rest is the station's own memory.

-- What each path held when it was last recorded.
CREATE TABLE files (
    path BLOB PRIMARY KEY,
    identity TEXT NOT NULL,
    changed_ns INTEGER NOT NULL,
    sha256 TEXT,
    frames INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX files_by_identity ON files (identity);

-- The last id that a broker has acknowledged.
CREATE TABLE published (destination TEXT PRIMARY KEY, id INTEGER NOT NULL) WITHOUT ROWID;

-- For a model that brings none.
CREATE TABLE baselines (model_digest TEXT PRIMARY KEY, baseline TEXT NOT NULL) WITHOUT ROWID;
