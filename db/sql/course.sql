-- name: make
INSERT INTO tutorium.courses (id) VALUES (%(course)s) ON CONFLICT DO NOTHING;

-- name: version
SELECT version::text FROM tutorium.courses WHERE id = %(course)s;

-- name: read
-- One statement, so that all of it is of the same moment.
SELECT json_build_object(
    'version', version,
    'folder', folder,
    'sources', (
        SELECT coalesce(json_object_agg(name, json_build_array(
            source.version, CASE WHEN known.version IS NULL THEN content END)), '{}')
        FROM tutorium.course_sources AS source
            LEFT JOIN unnest(%(known)b::text[]) AS known (version)
                ON known.version = source.version::text
        WHERE course_id = course.id),
    'uploads', ARRAY(
        SELECT row_to_json(upload) FROM tutorium.course_uploads AS upload
        WHERE course_id = course.id ORDER BY uploaded_at, path),
    'switches', (
        SELECT coalesce(json_object_agg(item, switch), '{}')
        FROM tutorium.course_switches WHERE course_id = course.id)
)::text
FROM tutorium.courses AS course WHERE id = %(course)s;

-- name: change
-- Every writer locks the course's row first, so writers on two nodes cannot deadlock. The new
-- version wakes the nodes.
UPDATE tutorium.courses SET version = gen_random_uuid() WHERE id = %(course)s RETURNING 1;

-- name: remove
DELETE FROM tutorium.courses WHERE id = %(course)s RETURNING id;

-- name: claim
UPDATE tutorium.courses SET reader = %(node)s
WHERE id = %(course)s AND (reader IS NULL OR reader = %(node)s OR NOT tutorium.is_alive(reader))
RETURNING 1;

-- name: release
UPDATE tutorium.courses SET reader = NULL WHERE id = %(course)s AND reader = %(node)s;

-- name: set_folder
UPDATE tutorium.courses SET folder = %(folder)s WHERE id = %(course)s;

-- name: remove_source
DELETE FROM tutorium.course_sources WHERE course_id = %(course)s AND name = %(name)s
RETURNING readings;

-- name: add_source
-- Adds nothing if one of its readings has been swept away meanwhile.
INSERT INTO tutorium.course_sources (course_id, name, content, readings, original)
SELECT %(course)s, %(name)s, %(content)s, %(readings)b::text[], %(original)b
WHERE cardinality(%(readings)b::text[]) = (
    SELECT count(*) FROM tutorium.course_readings
    WHERE course_id = %(course)s AND key = ANY(%(readings)b::text[]))
RETURNING 1;

-- name: original
SELECT original FROM tutorium.course_sources WHERE course_id = %(course)s AND name = %(name)s;

-- name: sweep_readings
-- A young reading that no source has had yet may be one that a node is about to use.
DELETE FROM tutorium.course_readings
WHERE course_id = %(course)s AND key IN (
    SELECT unnest(%(dropped)b::text[])
    UNION SELECT key FROM tutorium.course_readings
        WHERE course_id = %(course)s AND created_at < now() - interval '1 day'
    EXCEPT SELECT unnest(readings) FROM tutorium.course_sources WHERE course_id = %(course)s);

-- name: outcomes
SELECT key, outcome FROM tutorium.course_readings
WHERE course_id = %(course)s AND key = ANY(%(keys)b::text[]);

-- name: documents
SELECT key, document FROM tutorium.course_readings
WHERE course_id = %(course)s AND key = ANY(%(keys)b::text[]);

-- name: album_chunk
SELECT substring(album FROM %(start)s::int + 1 FOR %(size)s::int) FROM tutorium.course_readings
WHERE course_id = %(course)s AND key = %(key)s;

-- name: put_reading
INSERT INTO tutorium.course_readings (course_id, key, outcome, document, album)
VALUES (%(course)s, %(key)s, %(outcome)s, %(document)s, %(album)b)
ON CONFLICT DO NOTHING;

-- name: copy_readings
INSERT INTO tutorium.course_readings (course_id, key, outcome, document, album)
SELECT %(course)s, key, outcome, document, album FROM tutorium.course_readings
WHERE course_id = %(source)s AND key = ANY(%(keys)b::text[])
ON CONFLICT DO NOTHING;

-- name: switches
SELECT item, switch FROM tutorium.course_switches WHERE course_id = %(course)s;

-- name: put_switch
INSERT INTO tutorium.course_switches (course_id, item, switch)
VALUES (%(course)s, %(item)s, %(switch)s)
ON CONFLICT (course_id, item) DO UPDATE SET switch = excluded.switch;

-- name: remove_switch
DELETE FROM tutorium.course_switches WHERE course_id = %(course)s AND item = %(item)s;

-- name: released_courses
SELECT DISTINCT course_id FROM tutorium.course_pages;

-- name: released_pages
SELECT entry FROM tutorium.course_pages WHERE course_id = %(course)s;

-- name: remove_released_pages
WITH gone AS (DELETE FROM tutorium.course_pages WHERE course_id = %(course)s RETURNING 1)
SELECT count(*) FROM gone;

-- name: vectors
SELECT digest, vector FROM tutorium.course_vectors
WHERE course_id = %(course)s AND model = %(model)s AND digest = ANY(%(digests)b);

-- name: put_vectors
INSERT INTO tutorium.course_vectors (course_id, model, digest, vector)
SELECT course.id, %(model)s, given.digest, given.vector
FROM tutorium.courses AS course,
    unnest(%(digests)b::bytea[], %(vectors)b::bytea[]) AS given (digest, vector)
WHERE course.id = %(course)s
ORDER BY given.digest
ON CONFLICT DO NOTHING;

-- name: prune_vectors
-- A young vector may belong to a page that another node has seen and this one has not yet.
DELETE FROM tutorium.course_vectors
WHERE course_id = %(course)s AND created_at < now() - interval '1 day'
    AND digest NOT IN (SELECT unnest(%(digests)b::bytea[]));
