CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    job_template INTEGER NOT NULL,
    job_type TEXT NOT NULL,
    resource TEXT NOT NULL,
    extra_vars TEXT NOT NULL,
    has_secrets INTEGER NOT NULL,
    status TEXT NOT NULL,
    created TEXT NOT NULL,
    started TEXT,
    finished TEXT,
    canceled_on TEXT,
    place TEXT,
    result_traceback TEXT NOT NULL DEFAULT '',
    artifacts TEXT NOT NULL DEFAULT '{}'
);
CREATE INDEX jobs_by_status ON jobs (status);

CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    counter INTEGER NOT NULL,
    created TEXT NOT NULL,
    event TEXT NOT NULL,
    play TEXT NOT NULL,
    task TEXT NOT NULL,
    host_name TEXT NOT NULL,
    failed INTEGER NOT NULL,
    changed INTEGER NOT NULL,
    stdout TEXT NOT NULL,
    start_line INTEGER NOT NULL,
    end_line INTEGER NOT NULL,
    event_data TEXT NOT NULL,
    UNIQUE (job, counter)
);

-- Ids start at the seconds since 2020, so they are not AAP's, nor those of a store that was lost.
INSERT INTO sqlite_sequence VALUES ('jobs', max(0, unixepoch() - unixepoch('2020-01-01')));
