-- Every SQL function. Each start installs these after the migrations, so change them here.
-- To drop one, or to change its arguments or its result, takes a migration.

-- Whether no part of a conversation's life fell in a time when transcripts were off.
CREATE OR REPLACE FUNCTION tutorium.is_readable(c tutorium.conversations, private tstzmultirange)
RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT (private && tstzrange(
        least(c.created_at, c.updated_at), greatest(c.created_at, c.updated_at), '[]')) IS NOT TRUE
$$;

-- What teachers call a learner. The letter keeps a spreadsheet from reading it as a number.
CREATE OR REPLACE FUNCTION tutorium.pseudonym(secret text, chatbot uuid, learner text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT 'L-' || left(
        encode(sha256(convert_to(secret || chatbot::text || learner, 'UTF8')), 'hex'), 12)
$$;

-- What an erased learner's usage is filed under until the week ends, so that it still counts
-- against their allowance.
CREATE OR REPLACE FUNCTION tutorium.alias(learner text) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT 'erased:' || left(encode(sha256(convert_to(secret || learner, 'UTF8')), 'hex'), 32)
        FROM tutorium.site WHERE only_row);
END $$;

CREATE OR REPLACE FUNCTION tutorium.utc(moment timestamptz) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT to_char(moment AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')
$$;

-- No node could renew its lease while the server was down, so a restart renews them all.
CREATE OR REPLACE FUNCTION tutorium.is_alive(node uuid)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM tutorium.nodes
        WHERE id = node AND greatest(seen_at, pg_postmaster_start_time()) + lease > now()
    );
END $$;

-- Gives a learner's files to a conversation. One that another conversation holds gets a second row.
CREATE OR REPLACE FUNCTION tutorium.attach(files uuid[], target uuid, chatbot uuid, asker text)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE tutorium.attachments SET conversation_id = target
    WHERE id = ANY (files) AND learner = asker AND chatbot_id = chatbot AND conversation_id IS NULL;
    INSERT INTO tutorium.attachments (id, conversation_id, chatbot_id, learner, record, digest)
    SELECT id, target, chatbot, asker, record, digest
    FROM tutorium.attachments JOIN tutorium.attachment_contents contents USING (digest)
    WHERE id = ANY (files) AND learner = asker AND chatbot_id = chatbot AND conversation_id <> target
    FOR KEY SHARE OF contents
    ON CONFLICT DO NOTHING;
END $$;

CREATE OR REPLACE FUNCTION tutorium.release_contents() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    -- The lock comes first, so that of two deletions at once the later sees the earlier.
    PERFORM FROM tutorium.attachment_contents WHERE digest IN (SELECT digest FROM gone)
    ORDER BY digest FOR UPDATE;
    DELETE FROM tutorium.attachment_contents c WHERE digest IN (SELECT digest FROM gone)
        AND NOT EXISTS (SELECT FROM tutorium.attachments WHERE digest = c.digest);
    RETURN NULL;
END $$;

DO $$
BEGIN
    IF NOT EXISTS (
        SELECT FROM pg_trigger
        WHERE tgrelid = 'tutorium.attachments'::regclass AND tgname = 'release_contents')
    THEN
        CREATE TRIGGER release_contents AFTER DELETE ON tutorium.attachments
        REFERENCING OLD TABLE AS gone EXECUTE FUNCTION tutorium.release_contents();
    END IF;
END $$;

-- Clients make a title from a question. If that question is no longer asked, the first that is
-- takes its place. A title that the learner chose stays.
CREATE OR REPLACE FUNCTION tutorium.retitle(target uuid) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    WITH questions AS (
        SELECT order_number, deleted_at IS NULL AS asked, btrim(regexp_replace(
            coalesce(nullif(body ->> 'text', ''), body #>> '{attachments,0,name}'), '\s+', ' ', 'g')
        ) AS words
        FROM tutorium.messages WHERE conversation_id = target AND body ->> 'role' = 'user'
    )
    UPDATE tutorium.conversations SET title = (
        SELECT CASE WHEN length(words) > 80 THEN rtrim(left(words, 79)) || '…' ELSE words END
        FROM questions WHERE asked ORDER BY order_number LIMIT 1)
    WHERE id = target AND NOT (
        SELECT bool_or(asked) FROM questions WHERE title = rtrim(left(words, 200))
            OR right(title, 1) = '…' AND starts_with(words, left(title, -1)));
END $$;

CREATE OR REPLACE FUNCTION tutorium.has_work(target uuid) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM tutorium.turns
        WHERE conversation_id = target AND state IN ('queued', 'running'));
END $$;

-- Renews a node's lease. Returns the busy conversations that are its own or have no living owner.
--
-- A node does not look at every owner. In the order of nodes' ids, it looks only into the gaps
-- between its four living neighbours on either side, where any owner must be dead. It marks what it
-- finds there as adrift, for the nodes further off.
CREATE OR REPLACE FUNCTION tutorium.beat(node uuid, seconds double precision)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    edges CONSTANT uuid[] := array(
        (SELECT id FROM tutorium.nodes WHERE id < node AND tutorium.is_alive(id)
         ORDER BY id DESC LIMIT 4)
        UNION ALL (SELECT id FROM tutorium.nodes WHERE id > node AND tutorium.is_alive(id)
         ORDER BY id LIMIT 4)
        UNION ALL SELECT node ORDER BY 1);
    below CONSTANT integer := array_position(edges, node) - 1;
    bounds CONSTANT uuid[] :=
        CASE WHEN below < 4 THEN ARRAY[repeat('0', 32)::uuid] END || edges
        || CASE WHEN cardinality(edges) - below <= 4 THEN ARRAY[repeat('f', 32)::uuid] END;
BEGIN
    INSERT INTO tutorium.nodes (id, seen_at, lease)
    VALUES (node, now(), make_interval(secs => seconds))
    ON CONFLICT (id) DO UPDATE SET seen_at = now();
    DELETE FROM tutorium.nodes WHERE id = ANY (array(
        SELECT id FROM tutorium.nodes
        WHERE id > bounds[1] AND id < bounds[cardinality(bounds)]
            AND seen_at < now() - interval '1 day'
        FOR UPDATE SKIP LOCKED));
    FOR gap IN 2 .. cardinality(bounds) LOOP
        UPDATE tutorium.busy SET adrift = true WHERE conversation_id = ANY (array(
            SELECT conversation_id FROM tutorium.busy
            WHERE owner > bounds[gap - 1] AND owner < bounds[gap] AND NOT adrift
            FOR UPDATE SKIP LOCKED));
    END LOOP;
    -- A write that was under way as the table was first filled may have left a row behind.
    DELETE FROM tutorium.busy WHERE conversation_id = ANY (array(
        SELECT conversation_id FROM tutorium.busy b
        WHERE adrift AND NOT tutorium.has_work(b.conversation_id) FOR UPDATE SKIP LOCKED));
    RETURN (
        SELECT coalesce(json_agg(json_build_object(
            'conversation_id', conversation_id, 'chatbot_id', chatbot_id, 'mine', mine)), '[]')
        FROM (
            SELECT conversation_id, chatbot_id, true FROM tutorium.busy WHERE owner = node
            UNION ALL SELECT conversation_id, chatbot_id, false FROM tutorium.busy
            WHERE adrift AND NOT tutorium.is_alive(owner)
        ) unfinished (conversation_id, chatbot_id, mine));
END $$;

-- Whether a conversation may hold some of its learner's allowance: 'cap PERIOD' if that is spent,
-- 'wait' if the rest is held by their other rounds, or else 'held'. The caller stores the hold.
CREATE OR REPLACE FUNCTION tutorium.judge_hold(chatbot uuid, asker text, target uuid, caps jsonb)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    -- Before the read, which then sees every earlier hold. Nobody waits for this lock.
    alone CONSTANT boolean := pg_try_advisory_xact_lock(hashtextextended(chatbot || asker, 0));
    names CONSTANT text[] := ARRAY[asker, tutorium.alias(asker)]; -- erasure refiles usage
BEGIN
    RETURN (
        SELECT CASE
            WHEN min(rest) <= 0
                THEN 'cap ' || (array_agg(period ORDER BY until DESC) FILTER (WHERE rest <= 0))[1]
            WHEN alone AND min(rest) > (
                SELECT coalesce(sum(held), 0) FROM (
                    SELECT held FROM tutorium.busy
                    WHERE learner = asker AND chatbot_id = chatbot
                        AND conversation_id IS DISTINCT FROM target
                    UNION ALL SELECT held FROM tutorium.errands e
                    WHERE learner = asker AND chatbot_id = chatbot AND e.until > now()) holds)
                THEN 'held'
            ELSE 'wait' END
        FROM jsonb_to_recordset(caps)
            AS cap (period text, tokens bigint, since timestamptz, until timestamptz),
        LATERAL (
            SELECT cap.tokens - coalesce(sum(u.input_tokens + u.output_tokens), 0) AS rest
            FROM tutorium.usage u
            WHERE u.learner = ANY (names) AND u.chatbot_id = chatbot AND u.created_at >= cap.since
        ) used);
END $$;

-- A hold that no write carries: see Hold in db/store.py.
CREATE OR REPLACE FUNCTION tutorium.take_hold(hold jsonb) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    target CONSTANT uuid := hold ->> 'conversation_id';
    errand CONSTANT uuid := hold #>> '{errand,id}';
    tokens CONSTANT bigint := hold ->> 'tokens';
    chatbot uuid;
    asker text;
    verdict text;
BEGIN
    SELECT chatbot_id, learner INTO chatbot, asker FROM tutorium.conversations
    WHERE id = target FOR KEY SHARE;
    IF NOT FOUND THEN
        RETURN 'wait';
    END IF;
    verdict := tutorium.judge_hold(
        chatbot, asker, CASE WHEN errand IS NULL THEN target END, hold -> 'caps');
    IF errand IS NULL THEN
        UPDATE tutorium.busy SET held = CASE WHEN verdict = 'held' THEN tokens ELSE 0 END
        WHERE conversation_id = target AND owner = (hold ->> 'node')::uuid;
        RETURN CASE WHEN FOUND THEN verdict ELSE 'wait' END;
    END IF;
    IF verdict = 'held' THEN
        DELETE FROM tutorium.errands WHERE learner = asker AND until < now();
        INSERT INTO tutorium.errands (id, conversation_id, chatbot_id, learner, held, until)
        VALUES (errand, target, chatbot, asker, tokens,
            now() + make_interval(secs => (hold #> '{errand,seconds}')::double precision));
    END IF;
    RETURN verdict;
END $$;

-- Renews a node's share of a budget, and says what has been spent: see Claim in db/store.py.
CREATE OR REPLACE FUNCTION tutorium.claim_share(claim jsonb) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    c record;
    alone boolean;
    spent double precision;
    had double precision;
    overtaken boolean;
    others double precision;
    holders integer;
    lapsed boolean;
    room double precision;
    needed double precision := 0;
    fair double precision;
    share double precision;
BEGIN
    SELECT chatbot, trial, holder, serial, since, in_money, prices, ceiling, slack, seconds,
        busy, kept, waiting, spare
    INTO c FROM jsonb_to_record(claim) AS fields (
        chatbot uuid, trial uuid, holder uuid, serial bigint, since date, in_money boolean,
        prices float8[], ceiling float8, slack float8, seconds float8,
        busy float8, kept float8, waiting float8[], spare float8);
    alone := pg_try_advisory_xact_lock(hashtext(c.chatbot::text), -1);
    SELECT (
            SELECT coalesce(
                sum(input_tokens - cached_tokens - cache_write_tokens) * c.prices[1]
                + sum(cached_tokens) * c.prices[2] + sum(cache_write_tokens) * c.prices[3]
                + sum(output_tokens) * c.prices[4], 0) / 1000000
            FROM tutorium.usage_sums WHERE chatbot_id IN (c.chatbot, c.trial) AND day >= c.since),
        coalesce(sum(amount) FILTER (WHERE until > now() AND in_money = c.in_money), 0),
        count(*) + 1, bool_or(until <= now())
    INTO spent, others, holders, lapsed
    FROM tutorium.budget_shares WHERE chatbot_id = c.chatbot AND holder <> c.holder;
    SELECT amount, serial > c.serial INTO had, overtaken FROM tutorium.budget_shares
    WHERE chatbot_id = c.chatbot AND holder = c.holder AND until > now();
    IF overtaken OR NOT alone THEN
        RETURN json_build_object('spent', spent);
    END IF;

    room := c.ceiling - spent - others - c.busy;
    -- Whole rounds only, or nodes could each sit on a part of one and wait for the rest.
    FOREACH share IN ARRAY c.waiting LOOP
        EXIT WHEN spent >= c.ceiling OR (needed >= room AND needed + share > room + c.slack);
        needed := needed + share;
    END LOOP;
    fair := greatest(room - needed, 0) / (4 * holders);
    share := c.busy + needed
        + greatest(CASE WHEN had IS NULL THEN 0 ELSE c.kept END, least(c.spare, fair));
    IF lapsed OR (share = 0 AND had IS NOT NULL) THEN
        DELETE FROM tutorium.budget_shares
        WHERE chatbot_id = c.chatbot AND (until <= now() OR holder = c.holder);
    END IF;
    IF share > 0 THEN
        INSERT INTO tutorium.budget_shares (chatbot_id, holder, serial, in_money, amount, until)
        VALUES (c.chatbot, c.holder, c.serial, c.in_money, share,
            now() + make_interval(secs => c.seconds))
        ON CONFLICT (chatbot_id, holder) DO UPDATE
        SET serial = excluded.serial, amount = excluded.amount, until = excluded.until;
    END IF;
    RETURN json_build_object('spent', spent, 'share', share, 'fair', fair);
END $$;

-- See Store.count_check in db/store.py.
CREATE OR REPLACE FUNCTION tutorium.count_check(attempt jsonb) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    own CONSTANT uuid := attempt ->> 'id';
    chatbot CONSTANT uuid := attempt ->> 'chatbot_id';
    asker CONSTANT text := attempt ->> 'learner';
    task CONSTANT text := attempt ->> 'exercise';
    rest integer;
BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended(asker || task, 0));
    SELECT (attempt -> 'most')::integer - count(*) INTO rest FROM tutorium.work_checks
    WHERE learner IN (asker, tutorium.alias(asker)) AND exercise = task AND chatbot_id = chatbot
        AND id <> own AND created_at > now() - interval '1 day';
    IF rest <= 0 THEN
        RETURN NULL;
    END IF;
    INSERT INTO tutorium.work_checks (id, chatbot_id, learner, exercise)
    VALUES (own, chatbot, asker, task) ON CONFLICT DO NOTHING;
    RETURN rest - 1;
END $$;

-- Stores a PracticeAnswer of db/store.py.
CREATE OR REPLACE FUNCTION tutorium.add_practice_answer(answer jsonb, target uuid)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    question CONSTANT uuid := answer ->> 'question_id';
    typed CONSTANT boolean := answer -> 'typed';
    c CONSTANT tutorium.conversations := (
        SELECT own FROM tutorium.conversations own WHERE id = target);
BEGIN
    -- Of two answers at once, in two conversations, only one is the first.
    PERFORM pg_advisory_xact_lock(hashtextextended(question || c.learner, 0));
    INSERT INTO tutorium.practice_answers (
        question_id, chatbot_id, learner, conversation_id, given, typed, correct, counted, readable)
    SELECT question, c.chatbot_id, c.learner, target, answer ->> 'given', typed,
        (answer -> 'correct')::boolean,
        q.chatbot_id = c.chatbot_id AND NOT EXISTS (
            SELECT FROM tutorium.practice_answers
            WHERE learner = c.learner AND question_id = question AND chatbot_id = c.chatbot_id),
        NOT typed OR tutorium.is_readable(c, (
            SELECT private FROM tutorium.chatbot_states WHERE chatbot_id = c.chatbot_id))
    FROM tutorium.practice_questions q WHERE id = question;
END $$;

CREATE OR REPLACE FUNCTION tutorium.drop_words() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.given := CASE WHEN NOT NEW.typed THEN NEW.given END;
    NEW.first_given := CASE WHEN NOT NEW.typed THEN NEW.first_given END;
    NEW.flag := left(NEW.flag, 0);
    RETURN NEW;
END $$;

DO $$
BEGIN
    IF NOT EXISTS (
        SELECT FROM pg_trigger
        WHERE tgrelid = 'tutorium.practice_answers'::regclass AND tgname = 'drop_words')
    THEN
        CREATE TRIGGER drop_words BEFORE UPDATE OF conversation_id ON tutorium.practice_answers
        FOR EACH ROW EXECUTE FUNCTION tutorium.drop_words();
    END IF;
END $$;

-- The fenced write: see Change in db/store.py. As a function it takes one round trip and keeps
-- its plans, also behind a pooler that allows no prepared statements.
CREATE OR REPLACE FUNCTION tutorium.apply_change(change jsonb) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    target CONSTANT uuid := change ->> 'conversation_id';
    seen CONSTANT bigint := change ->> 'epoch';
    node CONSTANT uuid := change ->> 'node';
    chatbot uuid;
    asker text;
    verdict text;
    keep CONSTANT boolean := change -> 'keep';
BEGIN
    IF change ?| '{receipt,caps}' THEN
        SELECT coalesce(
            (SELECT 'duplicate' FROM tutorium.receipts r
             WHERE r.conversation_id = target AND r.key = change #>> '{receipt,key}'),
            CASE WHEN change ? 'caps'
                THEN tutorium.judge_hold(c.chatbot_id, c.learner, target, change -> 'caps') END)
        INTO verdict FROM tutorium.conversations c WHERE c.id = target AND c.epoch = seen;
        IF verdict NOT IN ('held', 'wait') THEN
            RETURN verdict;
        END IF;
    END IF;

    IF change ? 'practice_answer' THEN
        -- If its key has been corrected since it was read, the actor must mark the answer again.
        PERFORM FROM tutorium.practice_questions
        WHERE id = (change #>> '{practice_answer,question_id}')::uuid
            AND version = (change #> '{practice_answer,version}')::integer FOR KEY SHARE;
        IF NOT FOUND THEN
            RETURN 'conflict';
        END IF;
    END IF;

    UPDATE tutorium.conversations SET
        epoch = epoch + 1,
        owner = CASE WHEN keep THEN node END,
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
        RETURN CASE WHEN FOUND THEN 'applied' ELSE 'conflict' END; -- a hold is then asked for again
    END IF;

    IF change ? 'spends' THEN
        INSERT INTO tutorium.usage (
            chatbot_id, learner, change_id,
            turn_id, input_tokens, output_tokens, cached_tokens, estimated, cache_write_tokens)
        SELECT chatbot, asker, (change ->> 'id')::uuid, turn_id, input_tokens, output_tokens,
            cached_tokens, estimated, coalesce(cache_write_tokens, 0)
        FROM jsonb_populate_recordset(NULL::tutorium.usage, change -> 'spends');
    END IF;
    IF change ? 'erase' THEN
        DELETE FROM tutorium.conversations WHERE id = target;
        RETURN 'applied';
    END IF;
    IF change ? 'turns' THEN
        INSERT INTO tutorium.turns (id, conversation_id, chatbot_id, record)
        SELECT (turn ->> 'id')::uuid, target,
            CASE WHEN NOT (turn ? 'by_teacher' OR turn @? '$.options.practice') THEN chatbot END, turn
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
            turn_id = new.turn_id,
            withheld = new.withheld IS TRUE,
            deleted_at = CASE WHEN new.deleted THEN now() END,
            updated_at = now()
        FROM jsonb_to_recordset(change -> 'updated')
            AS new (
                id uuid, turn_id uuid, body jsonb, tokens integer, withheld boolean, deleted boolean)
        WHERE m.id = new.id AND m.conversation_id = target;
    END IF;
    IF change ? 'attached' THEN
        PERFORM tutorium.attach(
            array(SELECT jsonb_array_elements_text(change -> 'attached')::uuid),
            target, chatbot, asker);
    END IF;
    IF change ? 'citations' THEN
        INSERT INTO tutorium.citations (
            conversation_id, turn_id, number, id, chatbot_id, message_id, title, content, url,
            page_id, heading, location, chapter_number, used)
        SELECT target, turn_id, number, id, chatbot, message_id, title, content, url,
            page_id, heading, location, chapter_number,
            -- So that a citation stored with its answer need not be written again just below.
            (change -> 'relinks' @> jsonb_build_array(jsonb_build_object(
                'turn_id', turn_id, 'used', jsonb_build_array(number)))) IS TRUE
        FROM jsonb_populate_recordset(NULL::tutorium.citations, change -> 'citations');
    END IF;
    IF change ? 'recalls' THEN
        INSERT INTO tutorium.citations (
            conversation_id, turn_id, number, id, chatbot_id, message_id, title, content, url,
            page_id, heading, location, chapter_number)
        SELECT target, new.turn_id, new.number, gen_random_uuid(), chatbot, c.message_id, c.title,
            c.content, c.url, c.page_id, c.heading, c.location, c.chapter_number
        FROM jsonb_to_recordset(change -> 'recalls')
            AS new (from_turn_id uuid, from_number integer, turn_id uuid, number integer)
        JOIN tutorium.citations c ON c.conversation_id = target
            AND c.turn_id = new.from_turn_id AND c.number = new.from_number;
    END IF;
    IF change ? 'relinks' THEN
        UPDATE tutorium.citations c
        SET message_id = new.message_id, used = c.used OR c.number = ANY (new.used)
        FROM jsonb_to_recordset(change -> 'relinks')
            AS new (turn_id uuid, message_id uuid, used integer[])
        WHERE c.conversation_id = target AND c.turn_id = new.turn_id
            AND (c.message_id <> new.message_id OR NOT c.used AND c.number = ANY (new.used));
    END IF;
    IF change ? 'taken_back' THEN
        DECLARE
            gone CONSTANT uuid := change #>> '{taken_back,turn_id}';
        BEGIN
            -- An answer that was marked down leaves the conversation, but not teachers' views.
            UPDATE tutorium.turns t SET record = record || '{"replaced": true}'
            WHERE conversation_id = target AND id = gone
                AND change @> '{"taken_back": {"answered_again": true}}' AND EXISTS (
                    SELECT FROM tutorium.messages
                    WHERE conversation_id = target AND order_number >= t.first_order
                        AND turn_id = gone AND rating = -1);
            IF NOT FOUND THEN
                DELETE FROM tutorium.citations WHERE conversation_id = target AND turn_id = gone;
                DELETE FROM tutorium.turns WHERE conversation_id = target AND id = gone;
            END IF;
            PERFORM tutorium.retitle(target);
            DELETE FROM tutorium.attachments a WHERE conversation_id = target AND NOT EXISTS (
                SELECT FROM tutorium.messages
                WHERE conversation_id = target AND deleted_at IS NULL
                    AND body -> 'attachments' @> jsonb_build_array(jsonb_build_object('id', a.id)));
        END;
    END IF;
    IF change ? 'practice_answer' THEN
        PERFORM tutorium.add_practice_answer(change -> 'practice_answer', target);
    END IF;
    IF change ? 'receipt' THEN
        INSERT INTO tutorium.receipts (conversation_id, key, body_hash, turn_id)
        SELECT target, key, body_hash, turn_id
        FROM jsonb_populate_record(NULL::tutorium.receipts, change -> 'receipt');
    END IF;
    IF change ? 'audit' THEN
        INSERT INTO tutorium.actions
            (conversation_id, call_id, learner, tool_name, arguments, output)
        SELECT target, call_id, asker, tool_name, arguments, output
        FROM jsonb_populate_record(NULL::tutorium.actions, change -> 'audit');
    END IF;

    IF keep OR tutorium.has_work(target) THEN
        INSERT INTO tutorium.busy AS old (conversation_id, chatbot_id, learner, owner, adrift, held)
        VALUES (target, chatbot, asker, CASE WHEN keep THEN node END, NOT keep,
            CASE WHEN verdict = 'held' THEN coalesce((change -> 'hold')::bigint, 0) ELSE 0 END)
        ON CONFLICT (conversation_id) DO UPDATE SET owner = excluded.owner, adrift = excluded.adrift,
            -- A hold lasts until its round is paid for.
            held = CASE WHEN old.owner = excluded.owner AND NOT change ?| '{hold,spends}'
                THEN old.held ELSE excluded.held END;
    ELSE
        DELETE FROM tutorium.busy WHERE conversation_id = target;
    END IF;
    RETURN CASE WHEN change ? 'hold' AND verdict = 'held' THEN 'held' ELSE 'applied' END;
END $$;

-- Tokens that were billed for work which no fenced write stored: see Bill in db/store.py.
CREATE OR REPLACE FUNCTION tutorium.add_bill(bill jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    asker CONSTANT text := bill ->> 'learner';
    change CONSTANT uuid := bill ->> 'change_id';
    -- If the conversation is gone its learner may have been erased, and must not come back.
    named CONSTANT boolean := EXISTS (
        SELECT FROM tutorium.conversations WHERE id = (bill ->> 'conversation_id')::uuid);
BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended(change::text, 0)); -- a repeat may overtake
    INSERT INTO tutorium.usage (
        chatbot_id, learner, change_id,
        turn_id, input_tokens, output_tokens, cached_tokens, estimated, cache_write_tokens)
    SELECT (bill ->> 'chatbot_id')::uuid,
        CASE WHEN named OR asker = '' THEN asker ELSE tutorium.alias(asker) END, change,
        CASE WHEN named THEN turn_id END, input_tokens, output_tokens, cached_tokens, estimated,
        cache_write_tokens
    FROM jsonb_populate_recordset(NULL::tutorium.usage, bill -> 'spends')
    WHERE NOT EXISTS (
        SELECT FROM tutorium.usage
        WHERE learner IN (asker, tutorium.alias(asker)) AND change_id = change);
END $$;

-- See RateTable in db/rates.py.
CREATE OR REPLACE FUNCTION tutorium.take_rates(buckets jsonb, counts boolean)
RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    bucket jsonb;
    backlog float8;
    backlogs float8[] := '{}';
    waits float8[] := '{}';
BEGIN
    FOR bucket IN SELECT jsonb_array_elements(buckets) LOOP
        IF counts AND NOT pg_try_advisory_xact_lock((bucket -> 0)::bigint) THEN
            RETURN NULL;
        END IF;
        SELECT extract(epoch FROM empty_at - clock_timestamp()) INTO backlog
        FROM tutorium.rates WHERE key = (bucket -> 0)::bigint;
        -- More than a bucket holds was written by a clock that has since been put back.
        backlog := CASE WHEN backlog BETWEEN 0 AND (bucket -> 1)::float8 * (bucket -> 2)::float8 + 60
            THEN backlog ELSE 0 END;
        backlogs := backlogs || backlog;
        waits := waits || greatest(backlog - ((bucket -> 1)::float8 - 1) * (bucket -> 2)::float8, 0);
    END LOOP;
    IF counts AND 0 = ALL (waits) THEN
        INSERT INTO tutorium.rates (key, empty_at)
        SELECT (value -> 0)::bigint,
            clock_timestamp() + make_interval(secs => backlogs[number] + (value -> 2)::float8)
        FROM jsonb_array_elements(buckets) WITH ORDINALITY AS taken (value, number)
        ON CONFLICT (key) DO UPDATE SET empty_at = excluded.empty_at;
    END IF;
    RETURN to_json(waits);
END $$;

-- Adds a statement's rows of usage to the sums. Its argument is 1, or -1 for rows that went.
CREATE OR REPLACE FUNCTION tutorium.sum_usage() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    sign CONSTANT integer := TG_ARGV[0];
    part record;
    free integer;
BEGIN
    FOR part IN
        SELECT chatbot_id, (created_at AT TIME ZONE 'UTC')::date AS day,
            sum(input_tokens) AS input, sum(output_tokens) AS output,
            sum(cached_tokens) AS cached, sum(cache_write_tokens) AS written
        FROM changed GROUP BY 1, 2
    LOOP
        free := 0;
        WHILE NOT pg_try_advisory_xact_lock(hashtext(part.chatbot_id::text), free) LOOP
            free := free + 1;
        END LOOP;
        INSERT INTO tutorium.usage_sums AS sums
            (chatbot_id, day, slot, input_tokens, output_tokens, cached_tokens, cache_write_tokens)
        VALUES (part.chatbot_id, part.day, free,
            sign * part.input, sign * part.output, sign * part.cached, sign * part.written)
        ON CONFLICT (chatbot_id, day, slot) DO UPDATE SET
            input_tokens = sums.input_tokens + excluded.input_tokens,
            output_tokens = sums.output_tokens + excluded.output_tokens,
            cached_tokens = sums.cached_tokens + excluded.cached_tokens,
            cache_write_tokens = sums.cache_write_tokens + excluded.cache_write_tokens;
    END LOOP;
    RETURN NULL;
END $$;

-- As triggers, these also catch an operator's corrections.
DO $$
DECLARE
    wanted record;
BEGIN
    FOR wanted IN
        SELECT name, event, rows, sign FROM (VALUES
            ('sum_inserted', 'INSERT', 'NEW', 1), ('sum_deleted', 'DELETE', 'OLD', -1),
            ('sum_updated', 'UPDATE', 'NEW', 1), ('sum_replaced', 'UPDATE', 'OLD', -1)
        ) AS triggers (name, event, rows, sign)
        WHERE NOT EXISTS (
            SELECT FROM pg_trigger WHERE tgrelid = 'tutorium.usage'::regclass AND tgname = name)
    LOOP
        EXECUTE format(
            'CREATE TRIGGER %I AFTER %s ON tutorium.usage REFERENCING %s TABLE AS changed'
            ' EXECUTE FUNCTION tutorium.sum_usage(%L)',
            wanted.name, wanted.event, wanted.rows, wanted.sign);
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION tutorium.tokens_used(chatbot uuid, asker text, since timestamptz)
RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE
    names CONSTANT text[] := ARRAY[asker, tutorium.alias(asker)];
BEGIN
    RETURN (
        SELECT coalesce(sum(input_tokens + output_tokens), 0) FROM tutorium.usage
        WHERE learner = ANY (names) AND created_at >= since AND chatbot_id = chatbot);
END $$;

-- A conversation, or a part of one: see Display.transcript in db/display.py. The page reads one
-- after every turn, and planning it each time would cost more than the turn's two writes.
CREATE OR REPLACE FUNCTION tutorium.transcript(ask jsonb) RETURNS json LANGUAGE plpgsql STABLE AS $$
DECLARE
    chatbot CONSTANT uuid := ask ->> 'chatbot';
    asker CONSTANT text := ask ->> 'learner';
    wanted uuid := ask ->> 'conversation';
    one_turn CONSTANT uuid := ask ->> 'turn';
    page_turns CONSTANT integer := ask ->> 'turns';
    page_before CONSTANT integer := ask ->> 'before';
    c record;
    -- Only messages whose order numbers lie from `start` to just before `stop` are read.
    start integer;
    stop integer;
    turn_start integer;
    turn_ids uuid[];
    records jsonb[];
BEGIN
    IF wanted IS NULL THEN
        SELECT id INTO wanted FROM tutorium.conversations
        WHERE learner = asker AND chatbot_id = chatbot ORDER BY created_at DESC LIMIT 1;
    END IF;
    SELECT id, chatbot_id, learner, created_at, updated_at, course_id, title, owner, epoch,
        next_order, window_start
    INTO c FROM tutorium.conversations WHERE id = wanted;
    IF NOT FOUND OR c.learner <> asker OR c.chatbot_id <> chatbot THEN
        RETURN NULL;
    END IF;

    start := greatest(c.next_order - (ask ->> 'newest')::integer, 1);
    stop := coalesce(page_before, c.next_order + 1);
    IF page_turns IS NOT NULL THEN
        -- A page begins with its oldest turn; or, if no turn is older, with the greeting.
        SELECT greatest(start, CASE WHEN count(*) = 2 THEN max(first_order) END) INTO start FROM (
            SELECT first_order FROM tutorium.turns
            WHERE conversation_id = c.id AND first_order < stop AND NOT record ? 'replaced'
            ORDER BY first_order DESC OFFSET page_turns - 1 LIMIT 2) oldest_and_next;
    END IF;
    IF one_turn IS NULL THEN
        SELECT array_agg(id), array_agg(
            record ORDER BY first_order, coalesce((record -> 'rank')::integer, 0))
        INTO turn_ids, records FROM tutorium.turns
        WHERE conversation_id = c.id AND NOT record ? 'replaced' AND (
            first_order >= start AND first_order < stop OR state <> 'ended' AND page_before IS NULL);
    ELSE
        SELECT ARRAY[id], ARRAY[record], first_order INTO turn_ids, records, turn_start
        FROM tutorium.turns
        WHERE id = one_turn AND conversation_id = c.id AND NOT record ? 'replaced';
    END IF;

    RETURN json_build_object(
        'conversation', c,
        'start', start,
        'turns', coalesce(records, '{}'),
        'messages', array(
            SELECT json_build_object(
                'id', id, 'order_number', order_number, 'turn_id', turn_id, 'tokens', tokens,
                'body', body, 'rating', rating, 'created_at', created_at, 'updated_at', updated_at)
            FROM tutorium.messages
            WHERE conversation_id = c.id AND deleted_at IS NULL
                AND order_number >= greatest(start, turn_start) AND order_number < stop
                AND (one_turn IS NULL OR turn_id = one_turn)
            ORDER BY order_number),
        'citations', array(
            SELECT to_json(x) FROM tutorium.citations x
            WHERE conversation_id = c.id AND turn_id = ANY (turn_ids) ORDER BY created_at, number),
        'suggestions', array(
            SELECT to_json(s) FROM tutorium.suggestions s
            WHERE conversation_id = c.id AND stop >= c.next_order AND message_id = (
                SELECT id FROM tutorium.messages
                WHERE conversation_id = c.id AND deleted_at IS NULL
                ORDER BY order_number DESC LIMIT 1)
            ORDER BY position),
        'tokens_used', array(
            SELECT tutorium.tokens_used(chatbot, asker, since::timestamptz)
            FROM jsonb_array_elements_text(ask -> 'used_since') since));
END $$;

CREATE OR REPLACE FUNCTION tutorium.raise_catalog_version() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE tutorium.catalog SET version = version + 1;
    RETURN NULL;
END $$;

-- What the catalog is read from. These triggers wait for the commit, so the catalog's row is
-- every writer's last lock, and a short one.
DO $$
DECLARE
    watched record;
BEGIN
    FOR watched IN
        SELECT name, events FROM (VALUES
            ('chatbot_states', 'INSERT OR UPDATE OF changes'),
            ('courses', 'INSERT OR UPDATE OF version OR DELETE'),
            ('hosted_chatbots', 'INSERT OR UPDATE OR DELETE'),
            ('hosted_courses', 'INSERT OR UPDATE OR DELETE'),
            ('lti_platforms', 'INSERT OR UPDATE OR DELETE'),
            ('models', 'INSERT OR UPDATE OR DELETE')) AS tables (name, events)
        WHERE NOT EXISTS (
            SELECT FROM pg_trigger
            WHERE tgrelid = ('tutorium.' || name)::regclass AND tgname = 'raise_catalog_version')
    LOOP
        EXECUTE format(
            'CREATE CONSTRAINT TRIGGER raise_catalog_version AFTER %s ON tutorium.%I'
            ' INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION tutorium.raise_catalog_version()',
            watched.events, watched.name);
    END LOOP;
END $$;
