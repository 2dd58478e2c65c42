CREATE TABLE labels (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    organization INTEGER NOT NULL,
    created TEXT NOT NULL,
    UNIQUE (name, organization)
);

CREATE TABLE job_labels (
    job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    label INTEGER NOT NULL REFERENCES labels,
    PRIMARY KEY (job, label)
) WITHOUT ROWID;
CREATE INDEX job_labels_by_label ON job_labels (label);
