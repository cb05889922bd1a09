-- name: spend_nonce
WITH swept AS (
    DELETE FROM tutorium.lti_launches WHERE nonce IN (
        SELECT nonce FROM tutorium.lti_launches WHERE expires_at < now() FOR UPDATE SKIP LOCKED)
)
INSERT INTO tutorium.lti_launches (nonce, expires_at)
VALUES (%s, now() + make_interval(secs => %s))
ON CONFLICT DO NOTHING
RETURNING true

-- name: refund_nonce
DELETE FROM tutorium.lti_launches WHERE nonce = %s

-- name: add_platform
INSERT INTO tutorium.lti_platforms (settings) VALUES (%s::jsonb)

-- name: change_platform
UPDATE tutorium.lti_platforms SET settings = settings || %s::jsonb WHERE id = %s

-- name: remove_platform
WITH removed AS (DELETE FROM tutorium.lti_platforms WHERE id = %s RETURNING settings),
forgotten AS (
    DELETE FROM tutorium.lti_courses USING removed
    WHERE issuer = settings ->> 'issuer' AND client_id = settings ->> 'client_id'
)
SELECT true FROM removed

-- name: note_lms_course
INSERT INTO tutorium.lti_courses AS known (issuer, client_id, deployment, id, name)
VALUES (%s, %s, %s, %s, %s)
ON CONFLICT (issuer, client_id, deployment, id) DO UPDATE SET name = excluded.name
WHERE known.name <> excluded.name

-- name: lms_courses
SELECT issuer, client_id, deployment, id, name FROM tutorium.lti_courses ORDER BY name, id
