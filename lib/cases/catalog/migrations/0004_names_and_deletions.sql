-- Who began an upload or a run. It is NULL for those of earlier releases.
ALTER TABLE dataset_uploads ADD COLUMN created_by TEXT;
ALTER TABLE runs ADD COLUMN created_by TEXT;

CREATE INDEX run_plans_by_dataset ON run_plans (catalog_id);

-- A row for each time that a name was pointed at a dataset. A name means its latest row, and
-- nothing if that dataset was deleted. The label, a JSON string or null, is the one by which
-- NAME@LABEL finds the row; it becomes null when it is given to other content.
CREATE TABLE dataset_name_history (
    name       TEXT {bytewise} NOT NULL,
    named_at   BIGINT NOT NULL,
    catalog_id TEXT {bytewise} NOT NULL,
    label      TEXT NOT NULL,
    named_by   TEXT,
    PRIMARY KEY (name, named_at, catalog_id)
);
CREATE INDEX dataset_name_history_by_dataset ON dataset_name_history (catalog_id);
INSERT INTO dataset_name_history (name, named_at, catalog_id, label) SELECT name, turn, catalog_id, label FROM dataset_names;
DROP TABLE dataset_names;

-- A dataset or run whose rows are gone. Until the deletion is finished, asked_as and summary are set,
-- and deletion_objects lists its keys. The row then stays, with ids and times only: it says which
-- journals to remove, and through it the runs that reused a run's results are still found.
CREATE TABLE deletions (
    id             TEXT {bytewise} PRIMARY KEY,
    kind           TEXT NOT NULL CHECK (kind IN ('dataset', 'run')),
    catalog_id     TEXT {bytewise} NOT NULL,
    reuse_run_id   TEXT {bytewise},
    outputs_run_id TEXT {bytewise},
    asked_as       TEXT,
    summary        TEXT,
    storage_alias  TEXT NOT NULL,
    binding_hash   TEXT NOT NULL,
    generation     BIGINT NOT NULL DEFAULT 0,
    lease_owner    TEXT,
    leased_until   BIGINT,
    cleanup_after  BIGINT NOT NULL,
    cleaned_at     BIGINT,
    deleted_at     BIGINT NOT NULL,
    deleted_by     TEXT,
    CHECK ((asked_as IS NULL) = (summary IS NULL)),
    CHECK ((lease_owner IS NULL) = (leased_until IS NULL))
);

CREATE TABLE deletion_objects (
    deletion_id  TEXT {bytewise} NOT NULL REFERENCES deletions (id),
    object_key   TEXT {bytewise} NOT NULL,
    kind         TEXT NOT NULL,
    level        INTEGER NOT NULL DEFAULT 0,
    reference    TEXT NOT NULL,
    acknowledged BOOLEAN NOT NULL DEFAULT FALSE,
    cleaned      BOOLEAN NOT NULL DEFAULT FALSE,
    PRIMARY KEY (deletion_id, object_key)
);
