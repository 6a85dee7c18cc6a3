-- How often each case is evaluated.
ALTER TABLE runs ADD COLUMN repeat_count INTEGER NOT NULL DEFAULT 1;

-- The run whose outputs are sent with the cases. They are copied, so that run may be deleted.
ALTER TABLE runs ADD COLUMN outputs_run_id TEXT {bytewise};

-- The fingerprint of the evaluator whose results the run holds. It is set just before the first are stored.
ALTER TABLE runs ADD COLUMN evaluator TEXT;

-- The objects with the outputs that are sent with the chunk's cases. Like the
-- outputs of a draft or a receipt, it is one reference or an array of them.
ALTER TABLE run_chunks ADD COLUMN given_outputs TEXT;
