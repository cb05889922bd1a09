-- name: staff
-- A group's members are known from their sign-ins.
SELECT chatbot_id, email, role FROM tutorium.teachers WHERE email IS NOT NULL
UNION
SELECT chatbot_id, s.email, role
FROM (SELECT DISTINCT email, unnest(groups) AS group_name FROM tutorium.staff_sessions) s
JOIN tutorium.teachers USING (group_name) WHERE s.email IS NOT NULL
ORDER BY 2

-- name: waiting
SELECT chatbot_id, count(*) FROM tutorium.referrals WHERE sent AND closed_at IS NULL GROUP BY 1

-- name: take_turn
INSERT INTO tutorium.mailings AS old (email, digest) VALUES (%s, %s)
ON CONFLICT (email) DO UPDATE
SET digest = excluded.digest, sent_at = now(), failure = NULL, retry = false
WHERE old.retry OR old.sent_at < now() - CASE WHEN old.digest = excluded.digest
    THEN interval '7 days' ELSE interval '24 hours' END
RETURNING 1

-- name: note_failure
UPDATE tutorium.mailings SET failure = %s, retry = %s WHERE email = %s
