ALTER TABLE jobs ADD COLUMN host_limit TEXT NOT NULL DEFAULT '';
ALTER TABLE jobs ADD COLUMN job_tags TEXT NOT NULL DEFAULT '';
ALTER TABLE jobs ADD COLUMN skip_tags TEXT NOT NULL DEFAULT '';
ALTER TABLE jobs ADD COLUMN graph TEXT;
ALTER TABLE jobs ADD COLUMN workflow_job INTEGER;
ALTER TABLE jobs ADD COLUMN node TEXT;
ALTER TABLE jobs ADD COLUMN schedule TEXT;
CREATE UNIQUE INDEX jobs_by_node ON jobs (workflow_job, node) WHERE workflow_job IS NOT NULL;
CREATE INDEX jobs_by_schedule ON jobs (schedule) WHERE schedule IS NOT NULL;
CREATE INDEX open_workflows ON jobs (id) WHERE graph IS NOT NULL AND finished IS NULL;

-- Encrypted, and only until the job that needs it has ended.
CREATE TABLE sealed (
    job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    content TEXT NOT NULL,
    needed_by INTEGER NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (job, content)
);
CREATE TRIGGER forget_sealed AFTER UPDATE OF finished ON jobs BEGIN
    DELETE FROM sealed WHERE needed_by = NEW.id;
END;

CREATE TABLE schedules (
    name TEXT PRIMARY KEY,
    handled_until TEXT NOT NULL
);
