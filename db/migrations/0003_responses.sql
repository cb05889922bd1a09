-- Stored responses of the Responses API. Bodies are JSON in bytea and outside names are SHA-256
-- digests, because text and jsonb refuse NUL, and an index refuses long values.
CREATE TABLE tutorium.responses (
    caller bytea NOT NULL,
    id text NOT NULL,
    position bigint GENERATED ALWAYS AS IDENTITY,
    created_at timestamptz NOT NULL DEFAULT now(),
    model bytea NOT NULL,
    conversation bytea,
    response bytea NOT NULL,
    input bytea NOT NULL,
    input_ids bytea[] NOT NULL,
    output_ids bytea[] NOT NULL,
    earlier text[] NOT NULL,
    replayable boolean NOT NULL,
    leased_until timestamptz, -- null once the response has ended
    rerun bytea,
    PRIMARY KEY (caller, id)
);
CREATE INDEX ON tutorium.responses (caller, conversation, position) WHERE conversation IS NOT NULL;
CREATE INDEX ON tutorium.responses USING gin ((input_ids || output_ids));
CREATE INDEX ON tutorium.responses (created_at);
CREATE INDEX ON tutorium.responses (position) WHERE rerun IS NOT NULL;

-- Which responses of /v1 a conversation holds, oldest first. Only the last can be continued in it.
CREATE TABLE tutorium.response_threads (
    conversation_id uuid PRIMARY KEY REFERENCES tutorium.conversations ON DELETE CASCADE,
    response_ids text[] NOT NULL,
    extended_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON tutorium.response_threads USING gin (response_ids);
