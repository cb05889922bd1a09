-- One row, for the whole installation.
CREATE TABLE tutorium.site (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    secret text NOT NULL, -- keys the pseudonyms and aliases below
    teacher_token bytea, -- SHA-256 of the token in the teacher's link
    address text -- where the server last said that it is
);
INSERT INTO tutorium.site (secret) VALUES (gen_random_uuid()::text || gen_random_uuid()::text);

-- What must be known of a chatbot after its configuration has changed or gone.
CREATE TABLE tutorium.chatbot_states (
    chatbot_id uuid PRIMARY KEY,
    key text NOT NULL,
    paused boolean NOT NULL DEFAULT false,
    retention_days bigint NOT NULL DEFAULT 0,
    private tstzmultirange NOT NULL DEFAULT '{}' -- when it ran with transcripts off
);

-- Whether no part of a conversation's life fell in a time when transcripts were off.
CREATE FUNCTION tutorium.is_readable(c tutorium.conversations, private tstzmultirange)
RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT (private && tstzrange(
        least(c.created_at, c.updated_at), greatest(c.created_at, c.updated_at), '[]')) IS NOT TRUE
$$;

-- What teachers call a learner. The letter keeps a spreadsheet from reading it as a number.
CREATE FUNCTION tutorium.pseudonym(secret text, chatbot uuid, learner text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT 'L-' || left(
        encode(sha256(convert_to(secret || chatbot::text || learner, 'UTF8')), 'hex'), 12)
$$;

-- What an erased learner's usage is filed under until the week ends, so that it still counts
-- against their allowance.
CREATE FUNCTION tutorium.alias(learner text) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT 'erased:' || left(encode(sha256(convert_to(secret || learner, 'UTF8')), 'hex'), 32)
        FROM tutorium.site WHERE only_row);
END $$;

CREATE FUNCTION tutorium.utc(moment timestamptz) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT to_char(moment AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')
$$;

-- Of fixed size, so that it fits an index, and counting citations need not read their passages.
ALTER TABLE tutorium.citations ADD COLUMN page_key bigint
    GENERATED ALWAYS AS (hashtextextended(coalesce(page_id, url || title), 0)) STORED;

-- The teacher's views. A row enters each of these once, in its final state.
CREATE INDEX ON tutorium.conversations (chatbot_id, created_at, id);
CREATE INDEX ON tutorium.turns (chatbot_id, created_at, id) INCLUDE (ending, uncovered)
    WHERE state = 'ended';
CREATE INDEX ON tutorium.citations (chatbot_id, created_at) INCLUDE (page_key) WHERE used;
CREATE INDEX ON tutorium.messages (created_at) INCLUDE (conversation_id, turn_id, rating)
    WHERE rating IS NOT NULL;
