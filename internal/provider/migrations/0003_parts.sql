-- "output" now holds an output's first part, and these tables the rest. The size
-- is of the whole, or 0 in a row from before, whose first part is all there is.
ALTER TABLE provider_outputs ADD COLUMN size BIGINT NOT NULL DEFAULT 0;
CREATE TABLE provider_output_parts (
    owner TEXT NOT NULL REFERENCES provider_outputs (publication) ON DELETE CASCADE,
    start BIGINT NOT NULL,
    part  BYTEA NOT NULL,
    PRIMARY KEY (owner, start)
);

ALTER TABLE provider_retained ADD COLUMN size BIGINT NOT NULL DEFAULT 0;
CREATE TABLE provider_retained_parts (
    owner TEXT NOT NULL REFERENCES provider_retained (proposal) ON DELETE CASCADE,
    start BIGINT NOT NULL,
    part  BYTEA NOT NULL,
    PRIMARY KEY (owner, start)
);
