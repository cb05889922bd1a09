-- name: add
INSERT INTO tutorium.audit (chatbot_id, course, who, action, subject)
SELECT %(chatbot)s, %(course)s, %(who)s, %(action)s, %(subject)s
WHERE NOT %(once)s OR NOT EXISTS (
    SELECT FROM tutorium.audit
    WHERE created_at > now() - interval '10 minutes' AND chatbot_id IS NOT DISTINCT FROM %(chatbot)s
        AND (who, action, subject) = (%(who)s, %(action)s, %(subject)s))

-- name: page
-- A removed chatbot's key may be given to another course, whose record begins after the removal.
SELECT id, created_at, who, action, subject, course FROM tutorium.audit
WHERE (created_at, id) < (%(before)s, %(before_id)s)
    AND (%(chatbot)s::uuid IS NULL OR chatbot_id = %(chatbot)s AND created_at > coalesce((
        SELECT max(created_at) FROM tutorium.audit
        WHERE chatbot_id = %(chatbot)s AND action IN ('unmake_course', 'remove_chatbot')
    ), '-infinity'))
ORDER BY created_at DESC, id DESC LIMIT %(most)s
