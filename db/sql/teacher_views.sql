-- name: questions_by_day
-- Here and below, a question counts once it rests, and can be a gap only once it has ended.
SELECT date_bin('24 hours', created_at, %(since)s), count(*),
    count(*) FILTER (WHERE uncovered AND ending IS NOT NULL), count(*) FILTER (WHERE ending = 'error')
FROM tutorium.turns
WHERE chatbot_id = %(chatbot)s AND created_at >= %(since)s AND state IN ('ended', 'suspended')
GROUP BY 1

-- name: tokens_by_day
SELECT date_bin('24 hours', created_at, %(since)s),
    sum(input_tokens)::bigint, sum(output_tokens)::bigint, sum(cached_tokens)::bigint
FROM tutorium.usage WHERE chatbot_id = %(chatbot)s AND created_at >= %(since)s
GROUP BY 1

-- name: people
-- A conversation that only holds the greeting has had no change, and so has no epoch. An older
-- one needs a question in the period, since a teacher's answer changes it too.
SELECT count(*), coalesce(sum(conversations), 0)::bigint
FROM (
    SELECT count(*) AS conversations FROM tutorium.conversations c
    WHERE chatbot_id = %(chatbot)s AND updated_at >= %(since)s AND epoch > 0
        AND (created_at >= %(since)s OR EXISTS (
            SELECT FROM tutorium.turns
            WHERE conversation_id = c.id AND chatbot_id IS NOT NULL AND created_at >= %(since)s))
    GROUP BY learner) learners

-- name: ratings
-- By when the question was asked, as the list of those marked down is.
SELECT count(*) FILTER (WHERE rating = 1), count(*) FILTER (WHERE rating = -1)
FROM (
    SELECT min(rating) AS rating
    FROM tutorium.messages m JOIN tutorium.turns t ON t.id = m.turn_id
    WHERE rating IS NOT NULL AND m.created_at >= %(since)s AND t.created_at >= %(since)s
        AND t.chatbot_id = %(chatbot)s
        AND turn_id NOT IN (
            SELECT answer_id FROM tutorium.referrals
            WHERE chatbot_id = %(chatbot)s AND answer_id IS NOT NULL)
    GROUP BY turn_id) rated

-- name: limit_reached
-- How many learners have used `tokens` in this `period`, and in any such period of this week.
-- Older usage is not kept under a learner.
SELECT count(*) FILTER (WHERE start = %(start)s), count(DISTINCT learner)
FROM (
    SELECT learner, date_trunc(%(period)s, created_at, 'UTC') AS start FROM tutorium.usage
    WHERE chatbot_id = %(chatbot)s AND learner > ''
        AND created_at >= date_trunc('week', %(start)s::timestamptz, 'UTC')
    GROUP BY 1, 2 HAVING sum(input_tokens + output_tokens) >= %(tokens)s) reached

-- name: pages
WITH top AS (
    SELECT page_key, count(*) AS citations, max(created_at) AS latest FROM tutorium.citations
    WHERE chatbot_id = %(chatbot)s AND created_at >= %(since)s AND used
    GROUP BY page_key ORDER BY 2 DESC, 1 LIMIT %(most)s
)
SELECT title, citations, url, page_id
FROM top, LATERAL (
    SELECT title, url, page_id FROM tutorium.citations
    WHERE chatbot_id = %(chatbot)s AND created_at = latest AND used AND page_key = top.page_key
    LIMIT 1) newest
ORDER BY citations DESC, title

-- name: conversations
SELECT json_build_object(
    'id', c.id, 'created_at', c.created_at, 'updated_at', c.updated_at,
    'learner', tutorium.pseudonym(secret, c.chatbot_id, c.learner),
    'questions', (
        SELECT count(chatbot_id) FROM tutorium.turns WHERE conversation_id = c.id AND state <> 'queued'),
    -- Not the title, which may have been typed while transcripts were off.
    'opening', (
        SELECT left(coalesce(nullif(body ->> 'text', ''), body #>> '{attachments,0,name}'), 200)
        FROM tutorium.messages
        WHERE conversation_id = c.id AND body ->> 'role' = 'user' AND deleted_at IS NULL
        ORDER BY order_number LIMIT 1)
)::text
FROM tutorium.site, (
    SELECT id, chatbot_id, learner, created_at, updated_at FROM tutorium.conversations c
    WHERE chatbot_id = %(chatbot)s AND updated_at >= %(since)s AND EXISTS (
            SELECT FROM tutorium.turns
            WHERE conversation_id = c.id AND chatbot_id IS NOT NULL AND created_at >= %(since)s)
        AND (created_at, id) < (%(before)s, %(before_id)s)
        AND tutorium.is_readable(c, (
            SELECT private FROM tutorium.chatbot_states WHERE chatbot_id = %(chatbot)s))
    ORDER BY created_at DESC, id DESC LIMIT %(most)s) c
ORDER BY c.created_at DESC, c.id DESC

-- name: count_asked
SELECT count(*) FROM tutorium.turns
WHERE chatbot_id = %(chatbot)s AND state IN ('ended', 'suspended') AND created_at >= %(since)s
    AND (%(only)s::text <> 'uncovered' OR uncovered AND ending IS NOT NULL)
    AND (%(only)s::text <> 'marked_down' OR id = ANY (array(
        SELECT turn_id FROM tutorium.messages WHERE rating = -1 AND created_at >= %(since)s)))

-- name: asked
SELECT t.id, c.id, t.created_at,
    tutorium.pseudonym((SELECT secret FROM tutorium.site), c.chatbot_id, c.learner),
    t.uncovered AND t.ending IS NOT NULL,
    (SELECT answer FROM tutorium.referrals WHERE id = t.id),
    CASE WHEN length(said) > 1000 THEN left(said, 500) || E'\n…\n' || right(said, 500) ELSE said END
FROM tutorium.turns t JOIN tutorium.conversations c ON c.id = t.conversation_id,
LATERAL (
    SELECT body ->> 'text' AS said FROM tutorium.messages
    WHERE conversation_id = t.conversation_id AND order_number >= t.first_order AND turn_id = t.id
        AND body ->> 'role' = 'user'
    ORDER BY order_number LIMIT 1) question
WHERE t.chatbot_id = %(chatbot)s AND t.state IN ('ended', 'suspended') AND t.created_at >= %(since)s
    AND (%(only)s::text <> 'uncovered' OR t.uncovered AND t.ending IS NOT NULL)
    AND (%(only)s::text <> 'marked_down' OR t.id = ANY (array(
        SELECT turn_id FROM tutorium.messages WHERE rating = -1 AND created_at >= %(since)s)))
    AND tutorium.is_readable(c, (
        SELECT private FROM tutorium.chatbot_states WHERE chatbot_id = %(chatbot)s))
ORDER BY t.created_at DESC, t.id DESC LIMIT %(most)s

-- name: exchanges
-- With `conversations`, `asked` and referrals.sql, the only way by which a learner's words reach a teacher.
-- A turn that is taken back has no row, unless it was marked down: then its deleted messages count.
SELECT json_build_object(
    'id', t.id, 'created_at', t.created_at, 'ending', t.ending, 'uncovered', t.uncovered AND t.ending IS NOT NULL,
    'input_tokens', coalesce(t.record -> 'input_tokens', '0'),
    'output_tokens', coalesce(t.record -> 'output_tokens', '0'),
    'rating', said.rating,
    'sources', array(
        SELECT json_build_object(
            'number', number, 'title', title, 'heading', heading, 'location', location,
            'used', used, 'passage', concat(page_id, ' ', hashtextextended(content, 0)))
        FROM tutorium.citations WHERE conversation_id = c.id AND turn_id = t.id
        ORDER BY number),
    'words', CASE WHEN %(transcripts)s AND tutorium.is_readable(c, (
        SELECT private FROM tutorium.chatbot_states WHERE chatbot_id = %(chatbot)s))
    THEN json_build_object(
        'conversation_id', c.id,
        'teacher_answer', (SELECT answer FROM tutorium.referrals WHERE id = t.id),
        'learner', tutorium.pseudonym((SELECT secret FROM tutorium.site), c.chatbot_id, c.learner),
        'bodies', coalesce(said.bodies, '[]')) END
)::text
FROM (
    SELECT id, conversation_id, created_at, ending, uncovered, first_order, record
    FROM tutorium.turns
    WHERE chatbot_id = %(chatbot)s AND created_at >= %(since)s
        AND (state IN ('ended', 'suspended')
            OR state = 'running' AND %(conversation)s::uuid IS NOT NULL)
        AND (created_at, id) < (%(before)s, %(before_id)s)
        AND (%(conversation)s::uuid IS NULL OR conversation_id = %(conversation)s)
        AND (%(only)s::text <> 'uncovered' OR uncovered AND ending IS NOT NULL)
        AND (%(only)s::text <> 'marked_down' OR id = ANY (array(
            SELECT turn_id FROM tutorium.messages
            WHERE rating = -1 AND created_at >= %(since)s)))
    ORDER BY created_at DESC, id DESC LIMIT %(most)s) t
JOIN tutorium.conversations c ON c.id = t.conversation_id,
LATERAL (
    SELECT min(rating) AS rating, json_agg(body ORDER BY order_number) FILTER (
        WHERE body ->> 'role' IN ('user', 'assistant') OR body ->> 'tool_kind' = 'client_tool'
    ) AS bodies
    FROM tutorium.messages
    WHERE conversation_id = t.conversation_id AND order_number >= t.first_order AND turn_id = t.id
    ) said
ORDER BY t.created_at DESC, t.id DESC
