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
-- A learner's launch writes nothing, unless something has changed.
INSERT INTO tutorium.lti_courses AS known (issuer, client_id, deployment, id, name, begins, instructors)
VALUES (%(issuer)s, %(client_id)s, %(deployment)s, %(id)s, %(name)s, %(begins)s,
    CASE WHEN %(teaches)s THEN jsonb_build_object(%(person)s::text, current_date) ELSE '{}' END)
ON CONFLICT (issuer, client_id, deployment, id) DO UPDATE
SET name = excluded.name, begins = excluded.begins,
    instructors = (known.instructors - %(person)s::text) || excluded.instructors
WHERE (known.name, known.begins, known.instructors -> %(person)s::text)
    IS DISTINCT FROM (excluded.name, excluded.begins, excluded.instructors -> %(person)s::text)

-- name: lms_courses_of
-- An LMS does not tell when someone stops teaching a course, so a launch counts for a while only.
SELECT deployment, id, name, begins FROM tutorium.lti_courses
WHERE (issuer, client_id) = (%(issuer)s, %(client_id)s)
    AND (instructors ->> %(person)s::text)::date > current_date - 450
ORDER BY instructors ->> %(person)s::text DESC, name LIMIT 50

-- name: lms_courses
SELECT issuer, client_id, deployment, id, name FROM tutorium.lti_courses ORDER BY name, id
