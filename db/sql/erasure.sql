-- name: holdings
-- Where anything is stored of these learners.
WITH named AS (SELECT unnest(%(learners)s::text[]) AS learner)
SELECT chatbot_id, learner FROM tutorium.conversations JOIN named USING (learner)
UNION
SELECT chatbot_id, learner FROM tutorium.attachments JOIN named USING (learner)
UNION
SELECT chatbot_id, learner FROM tutorium.practice_answers JOIN named USING (learner)
UNION
SELECT chatbot_id, learner FROM tutorium.work_checks JOIN named USING (learner)
UNION
SELECT chatbot_id, learner FROM tutorium.responses JOIN named USING (learner)
WHERE chatbot_id IS NOT NULL
UNION
SELECT u.chatbot_id, named.learner
FROM named JOIN tutorium.usage u ON u.learner IN (named.learner, tutorium.alias(named.learner))
ORDER BY 1, 2

-- name: known_as
-- By pseudonym, or by the subject in a JWT or an LTI launch from any issuer.
SELECT DISTINCT learner
FROM tutorium.site, (
    SELECT chatbot_id, learner FROM tutorium.conversations
    UNION SELECT chatbot_id, learner FROM tutorium.attachments WHERE conversation_id IS NULL
    UNION SELECT chatbot_id, learner FROM tutorium.practice_answers
    UNION SELECT chatbot_id, learner FROM tutorium.responses WHERE chatbot_id IS NOT NULL
    UNION SELECT chatbot_id, learner FROM tutorium.usage WHERE learner > '') known
WHERE lower(tutorium.pseudonym(secret, chatbot_id, learner)) = lower(%(name)s)
    OR substring(learner FROM '^user:(?:jwt|lti):[^#]*#(.*)$') = %(name)s

-- name: conversations
-- The second column says whether an actor may be holding it.
SELECT id, owner IS NOT NULL OR updated_at > now() - interval '10 minutes'
FROM tutorium.conversations
WHERE learner = %(learner)s AND chatbot_id = %(chatbot)s
ORDER BY created_at

-- name: summary
SELECT json_build_object(
    'exported_at', tutorium.utc(now()),
    'chatbot_id', %(chatbot)s::uuid,
    'chatbot', (SELECT key FROM tutorium.chatbot_states WHERE chatbot_id = %(chatbot)s),
    'learner', %(learner)s::text,
    'pseudonym', tutorium.pseudonym(secret, %(chatbot)s, %(learner)s),
    'practice_answers', array(
        SELECT json_build_object(
            'created_at', tutorium.utc(created_at), 'question_id', id, 'question', asked -> 'text',
            'answer', CASE WHEN typed OR said IS NULL THEN to_json(said) ELSE to_json(array(
                SELECT coalesce(asked -> 'choices' -> chosen, to_jsonb(chosen = 0))
                FROM unnest(string_to_array(said, ',')::integer[]) chosen)) END,
            'correct', correct, 'flag', flag)
        FROM tutorium.practice_answers a JOIN tutorium.practice_questions ON id = question_id,
            coalesce(earlier_wordings -> wording, record) asked, coalesce(first_given, given) said
        WHERE learner = %(learner)s AND a.chatbot_id = %(chatbot)s ORDER BY created_at),
    'work_checks', array(
        SELECT json_build_object('created_at', tutorium.utc(created_at), 'turn_id', id)
        FROM tutorium.work_checks
        WHERE learner = %(learner)s AND chatbot_id = %(chatbot)s ORDER BY created_at),
    'usage', array(
        SELECT json_build_object(
            'created_at', tutorium.utc(created_at), 'turn_id', turn_id,
            'input_tokens', input_tokens, 'output_tokens', output_tokens,
            'cached_tokens', cached_tokens, 'estimated', estimated)
        FROM tutorium.usage
        WHERE learner IN (%(learner)s, tutorium.alias(%(learner)s)) AND chatbot_id = %(chatbot)s
        ORDER BY created_at)
)::text FROM tutorium.site

-- name: conversation
-- Encrypted reasoning is left out: only the model's provider can read it.
SELECT json_build_object(
    'id', c.id, 'title', c.title, 'course_id', c.course_id,
    'created_at', tutorium.utc(c.created_at), 'updated_at', tutorium.utc(c.updated_at),
    'messages', array(
        SELECT body || jsonb_build_object(
            'id', id, 'turn_id', turn_id, 'rating', rating,
            'created_at', tutorium.utc(created_at), 'deleted_at', tutorium.utc(deleted_at))
        FROM tutorium.messages WHERE conversation_id = c.id ORDER BY order_number),
    'turns', array(
        SELECT record || jsonb_build_object('created_at', tutorium.utc(created_at))
        FROM tutorium.turns WHERE conversation_id = c.id ORDER BY created_at),
    'citations', array(
        SELECT to_jsonb(x) - '{conversation_id,chatbot_id,page_key,created_at}'::text[]
        FROM tutorium.citations x WHERE conversation_id = c.id ORDER BY created_at, number),
    'suggestions', array(
        SELECT json_build_object('message_id', message_id, 'text', text)
        FROM tutorium.suggestions WHERE conversation_id = c.id ORDER BY created_at, position),
    'actions', array(
        SELECT json_build_object(
            'tool_name', tool_name, 'arguments', arguments, 'output', output,
            'created_at', tutorium.utc(created_at))
        FROM tutorium.actions WHERE conversation_id = c.id ORDER BY created_at),
    'questions_to_the_teacher', array(
        SELECT to_jsonb(r) - '{conversation_id,chatbot_id}'::text[] || jsonb_build_object(
            'created_at', tutorium.utc(created_at), 'closed_at', tutorium.utc(closed_at))
        FROM tutorium.referrals r WHERE conversation_id = c.id ORDER BY created_at),
    'idempotency_keys', array(SELECT key FROM tutorium.receipts WHERE conversation_id = c.id)
)::text FROM tutorium.conversations c WHERE c.id = %(id)s

-- name: attachments
SELECT id FROM tutorium.attachments WHERE learner = %(learner)s AND chatbot_id = %(chatbot)s
GROUP BY id ORDER BY min(created_at)

-- name: attachment
SELECT (record || jsonb_build_object(
    'created_at', tutorium.utc(created_at),
    'base64', replace(encode(data, 'base64'), E'\n', '')))::text
FROM tutorium.attachments JOIN tutorium.attachment_contents USING (digest) WHERE id = %(id)s LIMIT 1

-- name: responses
SELECT position FROM tutorium.responses
WHERE learner = %(learner)s AND coalesce(chatbot_id, %(chatbot)s) = %(chatbot)s ORDER BY position

-- name: response
SELECT format('{"input" : %%s, "response" : %%s}',
    convert_from(input, 'UTF8'), convert_from(response, 'UTF8'))
FROM tutorium.responses WHERE learner = %(learner)s AND position = %(id)s

-- name: erase_responses
-- Their own; what continues those or shares their conversations, unless it names another learner;
-- and every fork, since that holds a copy of their words.
WITH own AS (
    SELECT caller, id, conversation FROM tutorium.responses
    WHERE learner = %(learner)s AND coalesce(chatbot_id, %(chatbot)s) = %(chatbot)s
), erased AS (
    DELETE FROM tutorium.responses r WHERE (caller, id) IN (
        SELECT caller, id FROM own
        UNION SELECT caller, id FROM tutorium.responses
        WHERE EXISTS (SELECT FROM own) AND caller IN (SELECT caller FROM own)
            AND coalesce(learner, '') IN ('', %(nobody)s)
            AND (earlier && array(SELECT id FROM own)
                OR conversation IN (SELECT conversation FROM own)))
    RETURNING id
)
DELETE FROM tutorium.conversations WHERE id IN (
    SELECT conversation_id FROM tutorium.response_threads
    WHERE response_ids && array(SELECT id FROM erased))

-- name: erase_unsent
DELETE FROM tutorium.attachments
WHERE learner = %(learner)s AND chatbot_id = %(chatbot)s AND conversation_id IS NULL

-- name: purge_responses
-- Those of /v1, whether or not any key still opens it. A host's own have no learner.
-- Items added to a conversation name no chatbot, so any chatbot's period holds for them.
DELETE FROM tutorium.responses WHERE ctid = ANY(array(
    SELECT ctid FROM tutorium.responses
    WHERE learner IS NOT NULL AND created_at < now() - %(age)s::interval
        AND coalesce(chatbot_id = %(chatbot)s::uuid, true)
    LIMIT %(most)s
)) RETURNING 1

-- name: erase_practice
-- Checks go under an alias, as usage does, so that erasing gives no attempts back.
WITH checks AS (
    UPDATE tutorium.work_checks SET id = gen_random_uuid(), learner = tutorium.alias(learner)
    WHERE learner = %(learner)s AND chatbot_id = %(chatbot)s)
DELETE FROM tutorium.practice_answers WHERE learner = %(learner)s AND chatbot_id = %(chatbot)s

-- name: purge_answers
DELETE FROM tutorium.practice_answers WHERE ctid = ANY (array(
    SELECT ctid FROM tutorium.practice_answers
    WHERE chatbot_id = %(chatbot)s AND created_at < %(cutoff)s LIMIT %(most)s FOR UPDATE SKIP LOCKED))
RETURNING 1

-- name: purge_checks
-- Only a day's count against the limit.
DELETE FROM tutorium.work_checks WHERE ctid = ANY (array(
    SELECT ctid FROM tutorium.work_checks WHERE created_at < now() - interval '1 day'
    LIMIT %(most)s FOR UPDATE SKIP LOCKED))
RETURNING 1

-- name: purge_unsent
-- A day is the shortest retention period.
DELETE FROM tutorium.attachments WHERE ctid = ANY (array(
    SELECT ctid FROM tutorium.attachments
    WHERE conversation_id IS NULL AND created_at < now() - interval '1 day'
    LIMIT %(most)s FOR UPDATE SKIP LOCKED))
RETURNING 1

-- name: erase
DELETE FROM tutorium.conversations WHERE id = ANY (%(ids)s)

-- name: disown_usage
UPDATE tutorium.usage
SET learner = CASE WHEN created_at < %(week)s THEN '' ELSE tutorium.alias(learner) END,
    turn_id = NULL
WHERE learner = %(learner)s AND chatbot_id = %(chatbot)s

-- name: note_retention
INSERT INTO tutorium.chatbot_states AS old (chatbot_id, key, retention_days)
SELECT id, key, days FROM unnest(%s::uuid[], %s::text[], %s::bigint[]) AS noted (id, key, days)
ORDER BY id
ON CONFLICT (chatbot_id) DO UPDATE SET retention_days = excluded.retention_days
WHERE old.retention_days <> excluded.retention_days

-- name: cutoffs
-- Of the chatbots that have something to purge. A period too long for a timestamp purges nothing.
WITH periods AS MATERIALIZED (
    SELECT chatbot_id AS chatbot, now() - make_interval(days => retention_days::integer) AS cutoff
    FROM tutorium.chatbot_states WHERE retention_days BETWEEN 1 AND 100000
)
SELECT chatbot, cutoff FROM periods
WHERE EXISTS (
        SELECT FROM tutorium.conversations
        WHERE chatbot_id = chatbot AND created_at < cutoff AND updated_at < cutoff)
    OR EXISTS (
        SELECT FROM tutorium.practice_answers WHERE chatbot_id = chatbot AND created_at < cutoff)
    OR EXISTS (
        SELECT FROM tutorium.usage
        WHERE chatbot_id = chatbot AND created_at >= %(week)s AND created_at < cutoff
            AND learner > '' AND NOT starts_with(learner, 'erased:'))

-- name: purge
-- The lock has a conversation checked again, so one that is taken up at this moment is spared.
WITH expired AS MATERIALIZED (
    SELECT id FROM tutorium.conversations
    WHERE chatbot_id = %(chatbot)s AND created_at < %(cutoff)s AND updated_at < %(cutoff)s
    ORDER BY created_at LIMIT %(most)s FOR UPDATE SKIP LOCKED
), held AS (
    SELECT unnest(response_ids) AS id FROM tutorium.response_threads
    WHERE conversation_id IN (SELECT id FROM expired)
), responses AS (
    DELETE FROM tutorium.responses WHERE id IN (SELECT id FROM held)
)
DELETE FROM tutorium.conversations WHERE id IN (SELECT id FROM expired) RETURNING 1

-- name: disown_past_usage
UPDATE tutorium.usage SET learner = '', turn_id = NULL
WHERE ctid = ANY (array(
    SELECT ctid FROM tutorium.usage WHERE learner > '' AND created_at < %(week)s
    ORDER BY learner LIMIT %(most)s FOR UPDATE SKIP LOCKED))
RETURNING 1

-- name: disown_expired_usage
-- For a retention period shorter than the week so far.
UPDATE tutorium.usage SET learner = tutorium.alias(learner), turn_id = NULL
WHERE ctid = ANY (array(
    SELECT ctid FROM tutorium.usage
    WHERE chatbot_id = %(chatbot)s AND created_at >= %(week)s AND created_at < %(cutoff)s
        AND learner > '' AND NOT starts_with(learner, 'erased:')
    LIMIT %(most)s FOR UPDATE SKIP LOCKED))
RETURNING 1

-- name: forget_rates
DELETE FROM tutorium.rates WHERE key = ANY (array(
    SELECT key FROM tutorium.rates WHERE empty_at < now() LIMIT %(most)s FOR UPDATE SKIP LOCKED))
RETURNING 1

-- name: purge_staff_records
WITH sessions AS (DELETE FROM tutorium.staff_sessions WHERE expires_at < now() - interval '180 days'),
mailings AS (DELETE FROM tutorium.mailings WHERE sent_at < now() - interval '7 days')
DELETE FROM tutorium.audit WHERE id = ANY (array(
    SELECT id FROM tutorium.audit WHERE created_at < now() - interval '2 years' LIMIT %(most)s))
RETURNING 1
