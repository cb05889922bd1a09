CREATE TABLE tutorium.nodes (
    id uuid PRIMARY KEY,
    seen_at timestamptz NOT NULL,
    lease interval NOT NULL
);

CREATE TABLE tutorium.conversations (
    id uuid PRIMARY KEY,
    chatbot_id uuid NOT NULL,
    learner text NOT NULL,
    course_id text,
    title text,
    owner uuid,
    epoch bigint NOT NULL DEFAULT 0,
    last_change uuid,
    next_order integer NOT NULL,
    window_start integer NOT NULL DEFAULT 1,
    created_at timestamptz NOT NULL,
    updated_at timestamptz NOT NULL
) WITH (fillfactor = 80); -- room for its updates, which touch no index
CREATE INDEX ON tutorium.conversations (learner, created_at);

CREATE TABLE tutorium.turns (
    id uuid PRIMARY KEY,
    conversation_id uuid NOT NULL REFERENCES tutorium.conversations ON DELETE CASCADE,
    chatbot_id uuid NOT NULL,
    record jsonb NOT NULL,
    state text GENERATED ALWAYS AS (record ->> 'state') STORED,
    ending text GENERATED ALWAYS AS (record ->> 'ending') STORED,
    first_order integer GENERATED ALWAYS AS ((record -> 'first_order')::integer) STORED,
    -- It searched the course and found nothing. A record leaves out the counts that are zero.
    uncovered boolean
        GENERATED ALWAYS AS (record ? 'searches' AND NOT record ? 'citations') STORED,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON tutorium.turns (conversation_id, first_order);
CREATE INDEX ON tutorium.turns (conversation_id) WHERE state <> 'ended';
CREATE INDEX ON tutorium.turns (conversation_id) WHERE state IN ('queued', 'running');

CREATE TABLE tutorium.messages (
    id uuid PRIMARY KEY,
    conversation_id uuid NOT NULL REFERENCES tutorium.conversations ON DELETE CASCADE,
    order_number integer NOT NULL,
    turn_id uuid,
    body jsonb NOT NULL,
    encrypted text, -- apart from the body, so that reads for display never touch it
    tokens integer NOT NULL,
    withheld boolean NOT NULL DEFAULT false,
    rating smallint CHECK (rating IN (-1, 1)),
    created_at timestamptz NOT NULL DEFAULT now(),
    updated_at timestamptz NOT NULL DEFAULT now(),
    deleted_at timestamptz,
    UNIQUE (conversation_id, order_number)
);

CREATE TABLE tutorium.citations (
    conversation_id uuid NOT NULL REFERENCES tutorium.conversations ON DELETE CASCADE,
    turn_id uuid NOT NULL,
    number integer NOT NULL,
    id uuid NOT NULL,
    chatbot_id uuid NOT NULL,
    message_id uuid NOT NULL,
    used boolean NOT NULL DEFAULT false, -- an answer holds its marker
    title text NOT NULL,
    content text NOT NULL,
    url text NOT NULL,
    page_id text,
    heading text,
    location text,
    chapter_number integer,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (conversation_id, turn_id, number)
);

CREATE TABLE tutorium.receipts (
    conversation_id uuid NOT NULL REFERENCES tutorium.conversations ON DELETE CASCADE,
    key text NOT NULL,
    body_hash text NOT NULL,
    turn_id uuid NOT NULL,
    PRIMARY KEY (conversation_id, key)
);

CREATE TABLE tutorium.suggestions (
    conversation_id uuid NOT NULL REFERENCES tutorium.conversations ON DELETE CASCADE,
    message_id uuid NOT NULL,
    position integer NOT NULL,
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    text text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (conversation_id, message_id, position)
);

-- The audit trail of confirmed actions.
CREATE TABLE tutorium.actions (
    conversation_id uuid NOT NULL REFERENCES tutorium.conversations ON DELETE CASCADE,
    call_id text NOT NULL,
    learner text NOT NULL,
    tool_name text NOT NULL,
    arguments jsonb NOT NULL,
    output text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON tutorium.actions (conversation_id);

-- Append-only, and it outlives conversations: deleting one gives no tokens back.
CREATE TABLE tutorium.usage (
    chatbot_id uuid NOT NULL,
    learner text NOT NULL,
    turn_id uuid,
    input_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    cached_tokens bigint NOT NULL,
    estimated boolean NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON tutorium.usage (learner, created_at);
CREATE INDEX ON tutorium.usage (chatbot_id, created_at);

-- No node could renew its lease while the server was down, so a restart renews them all.
CREATE FUNCTION tutorium.is_alive(node uuid) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM tutorium.nodes
        WHERE id = node AND greatest(seen_at, pg_postmaster_start_time()) + lease > now()
    );
END $$;

-- The fenced write: see Change in db/store.py. As a function it takes one round trip and keeps
-- its plans, also behind a pooler that allows no prepared statements.
CREATE FUNCTION tutorium.apply_change(change jsonb) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    target CONSTANT uuid := change ->> 'conversation_id';
    seen CONSTANT bigint := change ->> 'epoch';
    node CONSTANT uuid := change ->> 'node';
    chatbot uuid;
    asker text;
    refusal text;
BEGIN
    IF change ?| '{receipt,caps}' THEN
        SELECT coalesce(
            (SELECT 'duplicate' FROM tutorium.receipts r
             WHERE r.conversation_id = target AND r.key = change #>> '{receipt,key}'),
            (SELECT 'cap ' || cap.period
             FROM jsonb_to_recordset(change -> 'caps')
                 AS cap (period text, tokens bigint, since timestamptz, until timestamptz)
             WHERE cap.tokens <= (
                 SELECT coalesce(sum(u.input_tokens + u.output_tokens), 0) FROM tutorium.usage u
                 WHERE u.learner IN (c.learner, tutorium.alias(c.learner)) -- erasure refiles it
                     AND u.chatbot_id = c.chatbot_id AND u.created_at >= cap.since)
             ORDER BY cap.until DESC LIMIT 1))
        INTO refusal FROM tutorium.conversations c WHERE c.id = target AND c.epoch = seen;
        IF refusal IS NOT NULL THEN
            RETURN refusal;
        END IF;
    END IF;

    UPDATE tutorium.conversations SET
        epoch = epoch + 1,
        owner = CASE WHEN (change -> 'keep')::boolean THEN node END,
        last_change = (change ->> 'id')::uuid,
        next_order = (change -> 'next_order')::integer,
        window_start = (change -> 'window_start')::integer,
        updated_at = now()
    WHERE id = target AND epoch = seen
        AND (owner IS NULL OR owner = node OR NOT tutorium.is_alive(owner))
    RETURNING chatbot_id, learner INTO chatbot, asker;
    IF NOT FOUND THEN
        PERFORM FROM tutorium.conversations
        WHERE id = target AND last_change = (change ->> 'id')::uuid;
        RETURN CASE WHEN FOUND THEN 'applied' ELSE 'conflict' END;
    END IF;

    IF change ? 'spends' THEN
        INSERT INTO tutorium.usage
        SELECT chatbot, asker, turn_id, input_tokens, output_tokens, cached_tokens, estimated
        FROM jsonb_populate_recordset(NULL::tutorium.usage, change -> 'spends');
    END IF;
    IF change ? 'erase' THEN
        DELETE FROM tutorium.conversations WHERE id = target;
        RETURN 'applied';
    END IF;
    IF change ? 'turns' THEN
        INSERT INTO tutorium.turns (id, conversation_id, chatbot_id, record)
        SELECT (turn ->> 'id')::uuid, target, chatbot, turn
        FROM jsonb_array_elements(change -> 'turns') turn
        ON CONFLICT (id) DO UPDATE SET record = excluded.record;
    END IF;
    IF change ? 'appended' THEN
        INSERT INTO tutorium.messages
            (id, conversation_id, order_number, turn_id, body, encrypted, tokens)
        SELECT id, target, order_number, turn_id, body - 'encrypted', body ->> 'encrypted', tokens
        FROM jsonb_populate_recordset(NULL::tutorium.messages, change -> 'appended');
    END IF;
    IF change ? 'updated' THEN
        UPDATE tutorium.messages m SET
            body = new.body - 'encrypted',
            encrypted = new.body ->> 'encrypted',
            tokens = new.tokens,
            withheld = new.withheld IS TRUE,
            deleted_at = CASE WHEN new.deleted THEN now() END,
            updated_at = now()
        FROM jsonb_to_recordset(change -> 'updated')
            AS new (id uuid, body jsonb, tokens integer, withheld boolean, deleted boolean)
        WHERE m.id = new.id AND m.conversation_id = target;
    END IF;
    IF change ? 'citations' THEN
        INSERT INTO tutorium.citations
        SELECT target, turn_id, number, id, chatbot, message_id, false, title, content, url,
            page_id, heading, location, chapter_number
        FROM jsonb_populate_recordset(NULL::tutorium.citations, change -> 'citations');
    END IF;
    IF change ? 'relinks' THEN
        UPDATE tutorium.citations c
        SET message_id = new.message_id, used = c.used OR c.number = ANY (new.used)
        FROM jsonb_to_recordset(change -> 'relinks')
            AS new (turn_id uuid, message_id uuid, used integer[])
        WHERE c.conversation_id = target AND c.turn_id = new.turn_id;
    END IF;
    IF change ? 'receipt' THEN
        INSERT INTO tutorium.receipts
        SELECT target, key, body_hash, turn_id
        FROM jsonb_populate_record(NULL::tutorium.receipts, change -> 'receipt');
    END IF;
    IF change ? 'audit' THEN
        INSERT INTO tutorium.actions
        SELECT target, call_id, asker, tool_name, arguments, output
        FROM jsonb_populate_record(NULL::tutorium.actions, change -> 'audit');
    END IF;
    RETURN 'applied';
END $$;
