-- name: sweep_chunks
-- Those of uploads that broke off when their node died.
DELETE FROM tutorium.course_upload_chunks
WHERE course_id = %(course)s AND blob IN (
    SELECT blob FROM tutorium.course_upload_chunks WHERE course_id = %(course)s
    GROUP BY blob HAVING max(created_at) < now() - interval '1 hour'
    EXCEPT SELECT blob FROM tutorium.course_uploads WHERE course_id = %(course)s);

-- name: put_chunk
INSERT INTO tutorium.course_upload_chunks (course_id, blob, number, data)
VALUES (%(course)s, %(blob)s, %(number)s, %(data)b);

-- name: chunk
SELECT data FROM tutorium.course_upload_chunks
WHERE course_id = %(course)s AND blob = %(blob)s AND number = %(number)s;

-- name: discard
DELETE FROM tutorium.course_upload_chunks
WHERE course_id = %(course)s AND blob = ANY(%(blobs)s::uuid[]) AND blob NOT IN (
    SELECT blob FROM tutorium.course_uploads WHERE course_id = %(course)s AND refusal IS NULL);

-- name: usage
-- Of all but one path, and the digests at that path. A new version takes its predecessor's room.
SELECT count(*), coalesce(sum(size), 0)::bigint, (
    SELECT coalesce(json_object_agg(stage, digest), '{}') FROM tutorium.course_uploads
    WHERE course_id = %(course)s AND path = %(path)s AND refusal IS NULL)
FROM (
    SELECT max(size) AS size FROM tutorium.course_uploads
    WHERE course_id = %(course)s AND path <> %(path)s GROUP BY path) AS others;

-- name: uploads
SELECT coalesce(json_agg(upload ORDER BY uploaded_at, path), '[]')::text
FROM tutorium.course_uploads AS upload WHERE course_id = %(course)s;

-- name: add
INSERT INTO tutorium.course_uploads
    (course_id, path, stage, blob, size, digest, as_written, pruned, refusal, changes, uploaded_at)
SELECT %(course)s, path, stage, blob, size, digest, as_written, pruned, refusal, changes, uploaded_at
FROM json_populate_recordset(NULL::tutorium.course_uploads, %(uploads)s::json);

-- name: remove
DELETE FROM tutorium.course_uploads
WHERE course_id = %(course)s
    AND (path, stage) IN (SELECT unnest(%(paths)s::text[]), unnest(%(stages)s::text[]))
RETURNING blob;
