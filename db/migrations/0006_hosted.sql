-- The courses and chatbots that a host has put while Tutorium runs. Nodes poll the versions.

CREATE TABLE tutorium.hosted_courses (
    id text PRIMARY KEY,
    settings text NOT NULL,
    version uuid NOT NULL DEFAULT gen_random_uuid()
);

CREATE TABLE tutorium.hosted_chatbots (
    id uuid PRIMARY KEY,
    key text NOT NULL,
    -- Null also when the course is one of the configuration's.
    hosted_course text REFERENCES tutorium.hosted_courses,
    settings text NOT NULL,
    version uuid NOT NULL DEFAULT gen_random_uuid()
);
