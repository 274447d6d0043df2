-- The edocs.yaml that replicas must agree with. It has one row at most.
CREATE TABLE catalog_policy (
  digest TEXT NOT NULL,
  shared BYTEA NOT NULL, -- its text, but for the store and tls
  origin TEXT NOT NULL, -- the machine and path of the file that put it in force
  since BIGINT NOT NULL
);
