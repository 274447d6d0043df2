-- The edocs.yaml that replicas must agree with. It has one row at most.
CREATE TABLE catalog_policy (
  digest TEXT NOT NULL,
  origin TEXT NOT NULL, -- the machine and path of the file that put it in force
  since BIGINT NOT NULL
);
