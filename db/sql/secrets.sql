-- name: keep
INSERT INTO tutorium.secrets (name, key_id, value) VALUES (%s, %s, %s)
ON CONFLICT (name, key_id) DO UPDATE SET used_at = now()
RETURNING value

-- name: had_another_key
SELECT EXISTS (
    SELECT FROM tutorium.secrets WHERE key_id NOT IN ('', %(key)s) AND (
        used_at > now() - interval '7 days'
        OR NOT EXISTS (SELECT FROM tutorium.secrets WHERE key_id = %(key)s)))

-- name: plain_secrets
SELECT name, value FROM tutorium.secrets WHERE key_id = ''

-- name: seal_secret
UPDATE tutorium.secrets SET key_id = %s, value = %s WHERE name = %s AND key_id = ''

-- name: settings
SELECT 'model', name, settings FROM tutorium.models
UNION ALL SELECT 'chatbot', id::text, settings FROM tutorium.hosted_chatbots
UNION ALL SELECT 'changes', chatbot_id::text, changes::text FROM tutorium.chatbot_states

-- name: seal_model
UPDATE tutorium.models SET settings = %(new)s WHERE name = %(id)s AND settings = %(old)s

-- name: seal_chatbot
UPDATE tutorium.hosted_chatbots SET settings = %(new)s
WHERE id = %(id)s::uuid AND settings = %(old)s

-- name: seal_changes
UPDATE tutorium.chatbot_states SET changes = %(new)s::jsonb
WHERE chatbot_id = %(id)s::uuid AND changes = %(old)s::jsonb
