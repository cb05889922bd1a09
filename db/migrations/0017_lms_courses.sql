CREATE TABLE tutorium.lti_courses (
    issuer text NOT NULL,
    client_id text NOT NULL,
    deployment text NOT NULL,
    id text NOT NULL,
    name text NOT NULL,
    PRIMARY KEY (issuer, client_id, deployment, id)
);
