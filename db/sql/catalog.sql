-- name: pulse
-- All that an idle node asks, apart from renewing its lease.
SELECT json_build_object(
    'version', version,
    'now', now(),
    'nodes', (
        SELECT 1 + count(*) FROM (
            SELECT FROM tutorium.nodes WHERE id <> %(node)s AND seen_at + lease > now()
            LIMIT %(most)s - 1) others),
    'undelivered', array(
        SELECT DISTINCT chatbot_id FROM tutorium.referrals
        WHERE answer IS NOT NULL AND NOT delivered),
    'private_here', array(
        SELECT chatbot_id FROM tutorium.chatbot_states WHERE %(node)s = ANY (private_on)),
    -- Of a long list, each node looks at a few, so that together they soon see them all.
    'private_abandoned', EXISTS (
        SELECT FROM (
            SELECT DISTINCT unnest(private_on[first : first + 7])
            FROM tutorium.chatbot_states,
                LATERAL (SELECT 1 + %(draw)s %% greatest(cardinality(private_on) - 7, 1)) at (first)
        ) held (node)
        WHERE node <> %(node)s AND NOT tutorium.is_alive(node))
)::text FROM tutorium.catalog

-- name: read
-- One statement, so that all of it is of the same moment.
SELECT json_build_object(
    'version', version,
    'models', (
        SELECT coalesce(json_object_agg(name, settings ORDER BY created_at, name), '{}')
        FROM tutorium.models),
    'courses', (
        SELECT coalesce(json_object_agg(id, settings ORDER BY id), '{}')
        FROM tutorium.hosted_courses),
    'chatbots', (
        SELECT coalesce(json_object_agg(key, settings ORDER BY key), '{}')
        FROM tutorium.hosted_chatbots),
    'example_removed', example_removed,
    'made', array(SELECT key FROM tutorium.hosted_chatbots WHERE made),
    'platforms', (
        SELECT coalesce(json_object_agg(id, settings ORDER BY id), '{}')
        FROM tutorium.lti_platforms),
    'pages', (SELECT coalesce(json_object_agg(id, c.version), '{}') FROM tutorium.courses c),
    'changes', (
        SELECT coalesce(json_object_agg(
            chatbot_id, json_build_object('values', changes, 'revisions', revisions)), '{}')
        FROM tutorium.chatbot_states WHERE revisions <> '{}')
)::text FROM tutorium.catalog

-- name: change
INSERT INTO tutorium.chatbot_states AS old (chatbot_id, key, changes, revisions)
VALUES (%(chatbot)s, %(key)s, %(values)s::jsonb, %(revisions)s::jsonb)
ON CONFLICT (chatbot_id) DO UPDATE
SET revisions = excluded.revisions, changes = excluded.changes || CASE
    -- A node that cannot decrypt the code must not store its stand-in along with another change.
    WHEN old.changes ? 'class_code'
        AND old.revisions -> 'class_code' = excluded.revisions -> 'class_code'
    THEN jsonb_build_object('class_code', old.changes -> 'class_code') ELSE '{}' END
WHERE old.revisions = %(seen)s::jsonb
RETURNING 1

-- name: begin_private
INSERT INTO tutorium.chatbot_states AS old (chatbot_id, key, private, private_on)
SELECT id, key, tstzmultirange(tstzrange(least(since, now()), NULL)), ARRAY[%(node)s::uuid]
FROM unnest(%(ids)s::uuid[], %(keys)s::text[], %(since)s::timestamptz[]) AS begun (id, key, since)
ORDER BY id
ON CONFLICT (chatbot_id) DO UPDATE SET private = old.private + excluded.private,
    private_on = array_remove(old.private_on, %(node)s) || excluded.private_on

-- name: end_private
-- Takes out this node, except where it is `still` private, and every dead one. The last to go
-- ends the period, by the later of the two clocks that date conversations.
UPDATE tutorium.chatbot_states SET (private_on, private) = (
    SELECT staying, CASE WHEN staying <> '{}' THEN private
        ELSE private - tstzmultirange(tstzrange(greatest(%(now)s, now()), NULL)) END
    FROM (SELECT array(
        SELECT node FROM unnest(private_on) node
        WHERE CASE WHEN node = %(node)s THEN chatbot_id = ANY (%(still)s::uuid[])
            ELSE tutorium.is_alive(node) END)) nodes (staying))
WHERE private_on <> '{}'

-- name: put_model
INSERT INTO tutorium.models (name, settings) VALUES (%s, %s)
ON CONFLICT (name) DO UPDATE SET settings = excluded.settings

-- name: remove_model
DELETE FROM tutorium.models WHERE name = %s RETURNING name

-- name: plain_models
UPDATE tutorium.site SET plain_models = array(
    SELECT unnest(plain_models || %(add)s::text[]) EXCEPT SELECT unnest(%(remove)s::text[]))
RETURNING plain_models
