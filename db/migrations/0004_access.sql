-- What every node must sign with. Deleting a row and restarting voids all that it signed.
CREATE TABLE tutorium.secrets (
    name text PRIMARY KEY,
    value bytea NOT NULL
);

-- The nonces of LTI launches that have been used, until they would have expired anyway.
CREATE TABLE tutorium.lti_launches (
    nonce text PRIMARY KEY,
    expires_at timestamptz NOT NULL
);
CREATE INDEX ON tutorium.lti_launches (expires_at);
