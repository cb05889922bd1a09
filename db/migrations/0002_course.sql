-- The index of every course. Nodes keep a copy in memory and search that.

CREATE TABLE tutorium.courses (
    id text PRIMARY KEY,
    folder text,
    -- Changes with every write to the course's pages; nodes poll it.
    version uuid NOT NULL DEFAULT gen_random_uuid()
);

CREATE TABLE tutorium.course_pages (
    course_id text NOT NULL REFERENCES tutorium.courses ON DELETE CASCADE,
    id text NOT NULL,
    fingerprint text NOT NULL,
    entry text NOT NULL,
    PRIMARY KEY (course_id, id)
);

-- Keyed by what was embedded, so an edit to one section leaves the page's other vectors valid.
CREATE TABLE tutorium.course_vectors (
    course_id text NOT NULL REFERENCES tutorium.courses ON DELETE CASCADE,
    model text NOT NULL,
    digest bytea NOT NULL,
    vector bytea NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (course_id, digest, model)
);
