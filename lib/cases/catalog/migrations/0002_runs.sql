-- Rows are locked in this order: run_plans, runs, then run_chunks by index.

CREATE TABLE runs (
    id                      TEXT {bytewise} PRIMARY KEY,
    name                    TEXT {bytewise},
    meta                    TEXT NOT NULL,
    status                  TEXT NOT NULL CHECK (status IN ('creating', 'pending', 'running', 'completed', 'cancelled', 'failed')),
    gate_status             TEXT NOT NULL CHECK (gate_status IN ('pending', 'pass', 'fail')),
    identity                TEXT NOT NULL,
    chunk_size              INTEGER NOT NULL,
    profile_hash            TEXT NOT NULL,
    aggregation_policy_hash TEXT NOT NULL,
    execution_plan_hash     TEXT NOT NULL,
    request_hash            TEXT NOT NULL,
    reuse_run_id            TEXT {bytewise},
    last_error              TEXT,
    created_at              BIGINT NOT NULL,
    ended_at                BIGINT,
    scorecard               TEXT NOT NULL,
    report                  TEXT,
    CHECK ((report IS NOT NULL) = (status = 'completed')),
    CHECK (gate_status <> 'pass' OR status = 'completed')
);
CREATE INDEX runs_by_age ON runs (created_at, id);
CREATE INDEX runs_by_name ON runs (name, created_at, id);
CREATE INDEX runs_by_request ON runs (request_hash, status);

CREATE TABLE run_plans (
    run_id              TEXT {bytewise} PRIMARY KEY REFERENCES runs (id),
    catalog_id          TEXT {bytewise} NOT NULL REFERENCES dataset_catalog (id),
    status              TEXT NOT NULL CHECK (status IN ('preparing', 'ready')),
    storage_alias       TEXT NOT NULL,
    binding_hash        TEXT NOT NULL,
    limits              TEXT NOT NULL,
    execution_requested BOOLEAN NOT NULL,
    chunk_cursor        BIGINT NOT NULL DEFAULT 0,
    admission_cursor    BIGINT NOT NULL DEFAULT 0,
    manifest            TEXT,
    generation          BIGINT NOT NULL DEFAULT 0,
    lease_owner         TEXT,
    leased_until        BIGINT,
    cleanup_after       BIGINT,
    cleaned_at          BIGINT,
    CHECK (admission_cursor BETWEEN 0 AND chunk_cursor),
    CHECK ((manifest IS NOT NULL) = (status = 'ready')),
    CHECK ((lease_owner IS NULL) = (leased_until IS NULL))
);

CREATE TABLE run_plan_objects (
    run_id       TEXT {bytewise} NOT NULL REFERENCES run_plans (run_id),
    object_key   TEXT {bytewise} NOT NULL,
    kind         TEXT NOT NULL,
    level        INTEGER NOT NULL,
    range_start  BIGINT,
    range_end    BIGINT,
    reference    TEXT NOT NULL,
    acknowledged BOOLEAN NOT NULL DEFAULT FALSE,
    cleaned      BOOLEAN NOT NULL DEFAULT FALSE,
    PRIMARY KEY (run_id, object_key),
    -- The owner comes last, or a planner with old statistics would scan this index to find a key.
    UNIQUE (range_start, level, kind, run_id),
    CHECK ((range_start IS NULL) = (kind = 'probe')),
    CHECK ((range_start IS NULL) = (range_end IS NULL))
);

-- The keys that workers may have written. A key is marked cleaned, too, when a
-- receipt or a draft names it: either way, cleanup has nothing to do with it.
CREATE TABLE run_outputs (
    run_id       TEXT {bytewise} NOT NULL REFERENCES run_plans (run_id),
    object_key   TEXT {bytewise} NOT NULL,
    kind         TEXT NOT NULL,
    level        INTEGER NOT NULL DEFAULT 0,
    reference    TEXT NOT NULL,
    acknowledged BOOLEAN NOT NULL DEFAULT FALSE,
    cleaned      BOOLEAN NOT NULL DEFAULT FALSE,
    PRIMARY KEY (run_id, object_key)
);

CREATE TABLE run_plan_shards (
    run_id               TEXT {bytewise} NOT NULL REFERENCES run_plans (run_id),
    run_shard            INTEGER NOT NULL CHECK (run_shard BETWEEN 0 AND 127),
    case_count           BIGINT NOT NULL,
    chunk_count          BIGINT NOT NULL,
    planned_chunk_hash   TEXT NOT NULL,
    case_projection_hash TEXT NOT NULL,
    gate_counts          TEXT,
    PRIMARY KEY (run_id, run_shard)
);

-- A holder is a process that stays with its lease; a lease that outlives its process has none.
CREATE TABLE run_chunks (
    run_id         TEXT {bytewise} NOT NULL REFERENCES runs (id),
    chunk_index    BIGINT NOT NULL,
    chunk_id       TEXT NOT NULL,
    run_shard      INTEGER NOT NULL CHECK (run_shard BETWEEN 0 AND 127),
    ordinal_start  BIGINT NOT NULL,
    ordinal_end    BIGINT NOT NULL,
    status         TEXT NOT NULL DEFAULT 'pending' CHECK (status IN ('pending', 'leased', 'completed', 'failed', 'cancelled')),
    lease_token    TEXT,
    lease_term     BIGINT,
    leased_until   BIGINT,
    holder         TEXT,
    recovery_count INTEGER NOT NULL DEFAULT 0,
    crash_count    INTEGER NOT NULL DEFAULT 0,
    drafted        BOOLEAN NOT NULL DEFAULT FALSE,
    PRIMARY KEY (run_id, chunk_index),
    CHECK ((lease_token IS NOT NULL) = (status = 'leased')),
    CHECK ((leased_until IS NOT NULL) = (status = 'leased'))
);
-- Claims order by ordinal_start, which only this index gives, so no planner
-- walks the primary key past every finished chunk.
CREATE INDEX run_chunks_queue ON run_chunks (run_id, status, ordinal_start);

-- The results that a chunk already has when it is claimed: reused ones, and
-- those that an interrupted worker kept.
CREATE TABLE run_chunk_drafts (
    run_id         TEXT {bytewise} NOT NULL,
    chunk_index    BIGINT NOT NULL,
    summary        TEXT NOT NULL,
    results_digest TEXT NOT NULL,
    outputs        TEXT,
    results        TEXT NOT NULL,
    PRIMARY KEY (run_id, chunk_index),
    FOREIGN KEY (run_id, chunk_index) REFERENCES run_chunks (run_id, chunk_index)
);

-- Receipts are never updated. The results come last, so that reading the rest skips them.
CREATE TABLE run_chunk_settlements (
    run_id                  TEXT {bytewise} NOT NULL,
    chunk_index             BIGINT NOT NULL,
    chunk_id                TEXT NOT NULL,
    run_shard               INTEGER NOT NULL CHECK (run_shard BETWEEN 0 AND 127),
    ordinal_start           BIGINT NOT NULL,
    ordinal_end             BIGINT NOT NULL,
    aggregation_policy_hash TEXT NOT NULL,
    disposition             TEXT NOT NULL CHECK (disposition IN ('completed', 'failed', 'cancelled')),
    lease_token             TEXT,
    summary                 TEXT,
    results_digest          TEXT,
    outputs                 TEXT,
    results                 TEXT,
    PRIMARY KEY (run_id, chunk_index),
    FOREIGN KEY (run_id, chunk_index) REFERENCES run_chunks (run_id, chunk_index),
    CHECK ((summary IS NOT NULL) = (disposition = 'completed'))
);
