-- name: open
-- Copies a turn's words. A teacher opens only what they may read, and a learner only their own.
INSERT INTO tutorium.referrals AS old
    (id, conversation_id, chatbot_id, sent, question, tutor_answer, note, language)
SELECT t.id, c.id, c.chatbot_id, %(sent)s, said.question, coalesce(said.answer, ''), %(note)s,
    %(language)s
FROM tutorium.turns t JOIN tutorium.conversations c ON c.id = t.conversation_id,
LATERAL (
    SELECT min(body ->> 'text') FILTER (WHERE body ->> 'role' = 'user') AS question,
        string_agg(body ->> 'text', E'\n\n' ORDER BY order_number)
            FILTER (WHERE body ->> 'role' = 'assistant') AS answer
    FROM tutorium.messages
    WHERE conversation_id = c.id AND order_number >= t.first_order AND turn_id = t.id) said
WHERE t.id = %(id)s AND c.chatbot_id = %(chatbot)s AND said.question IS NOT NULL
    AND CASE WHEN %(sent)s THEN c.id = %(conversation)s::uuid
        ELSE %(transcripts)s AND tutorium.is_readable(c, (
            SELECT private FROM tutorium.chatbot_states WHERE chatbot_id = %(chatbot)s)) END
FOR KEY SHARE OF c
ON CONFLICT (id) DO UPDATE SET sent = true, note = excluded.note, language = excluded.language
WHERE excluded.sent AND NOT old.sent AND old.closed_at IS NULL

-- name: count_waiting
SELECT count(*), count(*) FILTER (WHERE c.learner = %(learner)s)
FROM tutorium.referrals r JOIN tutorium.conversations c ON c.id = r.conversation_id
WHERE r.chatbot_id = %(chatbot)s AND r.sent AND r.closed_at IS NULL AND r.id <> %(id)s

-- name: of_learner
-- All of one conversation's, and from the others those that wait or have an answer not yet seen.
SELECT to_json(r)::text
FROM tutorium.conversations c JOIN tutorium.referrals r ON r.conversation_id = c.id
WHERE c.learner = %(learner)s AND c.chatbot_id = %(chatbot)s AND (r.sent OR r.answer IS NOT NULL)
    AND (%(id)s::uuid IS NULL OR r.id = %(id)s)
    AND (c.id = %(conversation)s OR r.closed_at IS NULL OR r.answer IS NOT NULL AND NOT r.seen)
ORDER BY r.created_at DESC LIMIT %(most)s

-- name: withdraw
DELETE FROM tutorium.referrals
WHERE id = %(id)s AND conversation_id = %(conversation)s AND closed_at IS NULL

-- name: mark_seen
UPDATE tutorium.referrals SET seen = true
WHERE id = %(id)s AND conversation_id = %(conversation)s AND answer IS NOT NULL
RETURNING 1

-- name: for_teacher
-- Of a conversation that the teacher may not read, only what its learner sent, without its id.
SELECT (to_jsonb(r) || jsonb_build_object('readable', readable))::text
FROM tutorium.referrals r JOIN tutorium.conversations c ON c.id = r.conversation_id,
LATERAL (
    SELECT %(transcripts)s AND tutorium.is_readable(c, (
        SELECT private FROM tutorium.chatbot_states WHERE chatbot_id = %(chatbot)s)) AS readable
) privacy
WHERE r.chatbot_id = %(chatbot)s AND (r.sent OR readable)
    AND CASE WHEN %(id)s::uuid IS NOT NULL THEN r.id = %(id)s
        WHEN %(waiting)s THEN r.sent AND r.closed_at IS NULL
            AND (r.created_at, r.id) < (%(before)s, %(before_id)s)
        ELSE (r.closed_at, r.id) < (%(before)s, %(before_id)s) END
ORDER BY coalesce(r.closed_at, r.created_at) DESC, r.id DESC LIMIT %(most)s

-- name: answer
UPDATE tutorium.referrals SET answer = %(text)s, answer_id = gen_random_uuid(), closed_at = now(),
    corrects = coalesce(corrects, answer_id), delivered = false, seen = false
WHERE id = %(id)s AND (answer IS NULL OR answer = %(replaces)s AND answer <> %(text)s)

-- name: dismiss
UPDATE tutorium.referrals SET closed_at = now() WHERE id = %(id)s AND sent AND closed_at IS NULL

-- name: note_page
UPDATE tutorium.referrals SET page_title = %(title)s WHERE id = %(id)s

-- name: undelivered
SELECT to_json(r)::text FROM tutorium.referrals r
WHERE answer IS NOT NULL AND NOT delivered AND chatbot_id = ANY (%(chatbots)s)
ORDER BY closed_at LIMIT %(most)s

-- name: mark_delivered
UPDATE tutorium.referrals SET delivered = true WHERE id = %s AND answer_id = %s
