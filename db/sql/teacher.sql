-- name: issue_token
UPDATE tutorium.site SET teacher_token = %s RETURNING address

-- name: issue_first_token
UPDATE tutorium.site SET teacher_token = %s WHERE teacher_token IS NULL RETURNING 1

-- name: note_address
UPDATE tutorium.site SET address = %s

-- name: holder
-- A row for each invitation that the token opens. A session that opens none has one without a role.
SELECT 'link:administrator', 'The administrator''s link', NULL::uuid, 'administrator'
FROM tutorium.site WHERE teacher_token = %(token)s
UNION ALL
SELECT 'link:' || id, format('%%s (link %%s)', coalesce(nullif(name, ''), email, 'No name'), left(id::text, 8)),
    chatbot_id, role
FROM tutorium.teachers, tutorium.site WHERE token = %(token)s AND links
UNION ALL
SELECT 'staff:' || subject, format('%%s (%%s)', s.name, coalesce(s.email, subject)), chatbot_id, role
FROM tutorium.staff_sessions s
LEFT JOIN tutorium.teachers t ON t.email = s.email OR t.group_name = ANY (s.groups)
WHERE s.token = %(token)s AND expires_at > now()

-- name: invite
INSERT INTO tutorium.teachers (chatbot_id, name, role, email, group_name, token)
SELECT %(chatbot)s, %(name)s, %(role)s, %(email)s, %(group)s, %(token)s
WHERE (
    SELECT count(*) FROM tutorium.teachers WHERE chatbot_id IS NOT DISTINCT FROM %(chatbot)s
) < %(most)s
RETURNING id

-- name: copy_teachers
INSERT INTO tutorium.teachers (chatbot_id, name, role, email, group_name, token)
SELECT %(target)s, name, role, email, group_name, CASE WHEN token = %(token)s THEN token END
FROM tutorium.teachers
WHERE chatbot_id = %(source)s AND role = 'teacher'
    AND (token = %(token)s OR email IS NOT NULL OR group_name IS NOT NULL)

-- name: teachers
SELECT id, name, role, email, group_name, token IS NOT NULL, created_at FROM tutorium.teachers
WHERE chatbot_id IS NOT DISTINCT FROM %s ORDER BY created_at, id

-- name: revoke
DELETE FROM tutorium.teachers WHERE chatbot_id IS NOT DISTINCT FROM %s AND id = %s
RETURNING id, name, role, email, group_name, token IS NOT NULL, created_at

-- name: begin_session
INSERT INTO tutorium.staff_sessions (token, subject, name, email, groups, expires_at)
SELECT %(token)s, %(subject)s, %(name)s, %(email)s, %(groups)s, now() + %(length)s
WHERE EXISTS (
    SELECT FROM tutorium.teachers WHERE email = %(email)s OR group_name = ANY (%(groups)s))
RETURNING 1

-- name: follow_provider
-- What the provider now says of someone holds for their earlier sessions too.
UPDATE tutorium.staff_sessions SET email = %(email)s, groups = %(groups)s
WHERE subject = %(subject)s

-- name: end_session
UPDATE tutorium.staff_sessions SET expires_at = least(expires_at, now()) WHERE token = %s

-- name: forget_sessions
DELETE FROM tutorium.staff_sessions
