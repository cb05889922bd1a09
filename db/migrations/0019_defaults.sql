-- It names the column `paused`. schema/functions.sql makes it anew.
DROP TRIGGER IF EXISTS raise_catalog_version ON tutorium.chatbot_states;

-- The column had the last word, and a database of schema 6 has only the column.
UPDATE tutorium.chatbot_states
SET changes = changes || '{"paused": true}', revisions = '{"paused": 1}' || revisions
WHERE paused;
UPDATE tutorium.chatbot_states SET changes = changes - 'paused'
WHERE NOT paused AND changes @> '{"paused": true}';
ALTER TABLE tutorium.chatbot_states DROP COLUMN paused;

ALTER TABLE tutorium.hosted_courses DROP COLUMN version;
ALTER TABLE tutorium.hosted_chatbots DROP COLUMN version;

-- Settings are compact JSON, in which a quotation mark within a text is escaped.
UPDATE tutorium.hosted_chatbots
SET settings = replace(settings, '"grounding":"always"', '"grounding":"first"');
UPDATE tutorium.models
SET settings = regexp_replace(settings, '"kind":"(plain|mistral)"', '"kind":null');
-- A table whose triggers have yet to run cannot be altered by a later migration.
SET CONSTRAINTS ALL IMMEDIATE;

CREATE TABLE tutorium.address_spending (
    id uuid PRIMARY KEY,
    chatbot_id uuid NOT NULL,
    empty_at timestamptz NOT NULL,
    refused_at timestamptz
) WITH (fillfactor = 70);

-- The server encrypts the rows that have no key_id, and the secrets within settings, as it starts.
ALTER TABLE tutorium.secrets
    ADD COLUMN key_id text NOT NULL DEFAULT '',
    ADD COLUMN used_at timestamptz NOT NULL DEFAULT now(),
    DROP CONSTRAINT secrets_pkey,
    ADD PRIMARY KEY (name, key_id);
