ALTER TABLE jobs ADD COLUMN launched_by TEXT NOT NULL DEFAULT '';
ALTER TABLE jobs ADD COLUMN canceled_by TEXT NOT NULL DEFAULT '';
CREATE INDEX jobs_by_resource ON jobs (job_template, resource);

-- One for each time that a job has been planned. The job's last one counts.
CREATE TABLE reviews (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    state TEXT NOT NULL,
    plan TEXT NOT NULL DEFAULT '',
    likeness TEXT NOT NULL DEFAULT '',
    reason TEXT NOT NULL DEFAULT '',
    expires TEXT,
    decided TEXT,
    decided_by TEXT NOT NULL DEFAULT '',
    comment TEXT NOT NULL DEFAULT ''
);
CREATE INDEX reviews_by_job ON reviews (job);
CREATE INDEX reviews_by_state ON reviews (state, likeness);

CREATE INDEX events_by_line ON events (job, end_line);
CREATE INDEX events_of_note ON events (job) WHERE failed OR changed;
