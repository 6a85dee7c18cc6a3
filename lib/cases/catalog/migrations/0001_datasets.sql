-- Times are milliseconds since 1970 by the database's clock.

CREATE TABLE dataset_uploads (
    id            TEXT {bytewise} PRIMARY KEY,
    status        TEXT NOT NULL CHECK (status IN ('staging', 'finalizing', 'finalized', 'aborted', 'expired')),
    storage_alias TEXT NOT NULL,
    binding_hash  TEXT NOT NULL,
    identity      TEXT NOT NULL,
    dataset_hash  TEXT NOT NULL,
    case_count    BIGINT NOT NULL CHECK (case_count > 0),
    limits        TEXT NOT NULL,
    case_cursor   BIGINT NOT NULL DEFAULT 0,
    batch_count   BIGINT NOT NULL DEFAULT 0,
    damaged       BOOLEAN NOT NULL DEFAULT FALSE,
    generation    BIGINT NOT NULL DEFAULT 0,
    lease_owner   TEXT,
    leased_until  BIGINT,
    expires_at    BIGINT NOT NULL,
    cleanup_after BIGINT,
    cleaned_at    BIGINT,
    created_at    BIGINT NOT NULL,
    CHECK (case_cursor BETWEEN 0 AND case_count),
    CHECK ((lease_owner IS NULL) = (leased_until IS NULL)),
    CHECK ((cleanup_after IS NOT NULL) = (status IN ('aborted', 'expired')))
);
CREATE INDEX dataset_uploads_by_hash ON dataset_uploads (dataset_hash);
CREATE INDEX dataset_uploads_by_age ON dataset_uploads (created_at, id);

CREATE TABLE dataset_upload_objects (
    upload_id    TEXT {bytewise} NOT NULL REFERENCES dataset_uploads (id),
    object_key   TEXT {bytewise} NOT NULL,
    kind         TEXT NOT NULL,
    level        INTEGER NOT NULL,
    range_start  BIGINT,
    range_end    BIGINT,
    reference    TEXT NOT NULL,
    acknowledged BOOLEAN NOT NULL DEFAULT FALSE,
    cleaned      BOOLEAN NOT NULL DEFAULT FALSE,
    PRIMARY KEY (upload_id, object_key),
    -- The owner comes last, or a planner with old statistics would scan this index to find a key.
    UNIQUE (range_start, level, kind, upload_id),
    CHECK ((range_start IS NULL) = (kind = 'probe')),
    CHECK ((range_start IS NULL) = (range_end IS NULL))
);

CREATE TABLE dataset_catalog (
    id                 TEXT {bytewise} PRIMARY KEY REFERENCES dataset_uploads (id),
    storage_alias      TEXT NOT NULL,
    binding_hash       TEXT NOT NULL,
    dataset_hash       TEXT NOT NULL,
    dataset_version_id TEXT NOT NULL,
    limits             TEXT NOT NULL,
    manifest           TEXT NOT NULL,
    created_at         BIGINT NOT NULL
);
CREATE INDEX dataset_catalog_by_version ON dataset_catalog (dataset_version_id);

-- A name means the dataset with its highest turn. The label is a JSON string or null.
CREATE TABLE dataset_names (
    name       TEXT {bytewise} NOT NULL,
    catalog_id TEXT {bytewise} NOT NULL REFERENCES dataset_catalog (id),
    label      TEXT NOT NULL,
    turn       BIGINT NOT NULL,
    PRIMARY KEY (catalog_id, name)
);
CREATE INDEX dataset_names_by_turn ON dataset_names (name, turn, catalog_id);
