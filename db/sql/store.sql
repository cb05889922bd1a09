-- name: create
WITH new AS (
    INSERT INTO tutorium.conversations (
        id, chatbot_id, learner, course_id, title, owner, epoch, next_order, window_start,
        created_at, updated_at)
    SELECT id, chatbot_id, learner, course_id, title, owner, epoch, next_order, window_start,
        created_at, updated_at
    FROM jsonb_populate_record(NULL::tutorium.conversations, $1::jsonb)
    ON CONFLICT DO NOTHING RETURNING id
)
INSERT INTO tutorium.messages (id, conversation_id, order_number, turn_id, body, encrypted, tokens)
SELECT m.id, new.id, m.order_number, m.turn_id, m.body - 'encrypted', m.body ->> 'encrypted',
    m.tokens
FROM new, jsonb_populate_recordset(NULL::tutorium.messages, $2::jsonb) m

-- name: load
SELECT json_build_object(
    'conversation', c,
    'owner_alive', tutorium.is_alive(c.owner),
    'turns', array(
        SELECT record FROM tutorium.turns WHERE conversation_id = c.id AND state <> 'ended'),
    'messages', array(
        SELECT json_build_object(
            'id', id, 'order_number', order_number, 'turn_id', turn_id, 'tokens', tokens,
            'withheld', withheld,
            'body', CASE WHEN encrypted IS NULL THEN body
                ELSE body || jsonb_build_object('encrypted', encrypted) END)
        FROM tutorium.messages
        WHERE conversation_id = c.id AND order_number >= c.window_start AND deleted_at IS NULL
        ORDER BY order_number)
)::text
FROM tutorium.conversations c WHERE c.id = $1

-- name: load_turn
SELECT json_build_object(
    'conversation', c,
    'owner_alive', tutorium.is_alive(c.owner),
    'turns', array_remove(ARRAY[t.record], NULL),
    'messages', array(
        SELECT json_build_object(
            'id', id, 'order_number', order_number, 'turn_id', turn_id, 'tokens', tokens,
            'withheld', withheld, 'body', body)
        FROM tutorium.messages
        WHERE conversation_id = c.id AND order_number >= t.first_order AND turn_id = t.id
            AND deleted_at IS NULL
        ORDER BY order_number)
)::text
FROM tutorium.conversations c
LEFT JOIN tutorium.turns t ON t.conversation_id = c.id AND NOT t.record ? 'replaced' AND t.id = coalesce(
    %(turn)s::uuid,
    (SELECT id FROM tutorium.turns WHERE conversation_id = c.id AND state IN ('queued', 'running')
     ORDER BY state DESC, coalesce((record -> 'rank')::integer, 0) LIMIT 1),
    (SELECT id FROM tutorium.turns WHERE conversation_id = c.id
     ORDER BY first_order DESC LIMIT 1))
WHERE c.id = %(conversation)s

-- name: load_questions
SELECT coalesce(json_agg(q), '[]')::text FROM (
    SELECT id, record, state, page, version FROM tutorium.practice_questions
    WHERE id = ANY (array(SELECT jsonb_array_elements_text($1::jsonb)::uuid))) q;

-- name: load_files
SELECT id, data FROM tutorium.attachments JOIN tutorium.attachment_contents USING (digest)
WHERE conversation_id = %s AND id = ANY (%s)

-- name: apply
SELECT tutorium.apply_change($1::jsonb)

-- name: batched
SELECT tutorium.apply_change(%s::jsonb)

-- name: add_bill
SELECT tutorium.add_bill(%s::jsonb)

-- name: find_receipt
SELECT r.key, r.body_hash, r.turn_id
FROM tutorium.receipts r JOIN tutorium.conversations c ON c.id = r.conversation_id
WHERE c.id = %s AND c.learner = %s AND r.key = %s

-- name: count_check
SELECT tutorium.count_check($1::jsonb)::text

-- name: uncount_check
DELETE FROM tutorium.work_checks WHERE id = %s

-- name: hold
SELECT tutorium.take_hold($1::jsonb)

-- name: claim
SELECT json_agg(tutorium.claim_share(claim) ORDER BY number)::text
FROM jsonb_array_elements($1::jsonb) WITH ORDINALITY AS claims (claim, number)

-- name: beat
SELECT tutorium.beat(%(node)s, %(lease)s)

-- name: probe
-- A new table has no free space of its own, so filling it needs 256 kB from the disk.
CREATE UNLOGGED TABLE tutorium.probe AS SELECT repeat('x', 1000) FROM generate_series(1, 256);
DROP TABLE tutorium.probe

-- name: leave
DELETE FROM tutorium.nodes WHERE id = %s

-- name: forget_nodes
DELETE FROM tutorium.nodes
