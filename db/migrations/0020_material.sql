-- One way in for material: what each source holds, apart from what was read of it, and drafts.

ALTER TABLE tutorium.courses
    DROP COLUMN uploads_version,
    DROP COLUMN uploads_read,
    DROP COLUMN uploads_rules,
    DROP COLUMN reader_until;

DROP FUNCTION IF EXISTS tutorium.revise_page() CASCADE;
DROP SEQUENCE tutorium.page_revisions;
ALTER TABLE tutorium.course_pages DROP COLUMN revision, DROP COLUMN fingerprint;

CREATE TABLE tutorium.course_sources (
    course_id text NOT NULL REFERENCES tutorium.courses ON DELETE CASCADE,
    name text NOT NULL,
    version uuid NOT NULL DEFAULT gen_random_uuid(),
    content text NOT NULL,
    readings text[] NOT NULL,
    original bytea,
    PRIMARY KEY (course_id, name)
);

CREATE TABLE tutorium.course_readings (
    course_id text NOT NULL REFERENCES tutorium.courses ON DELETE CASCADE,
    key text NOT NULL,
    outcome text NOT NULL,
    document text,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (course_id, key)
);

ALTER TABLE tutorium.course_uploads
    DROP CONSTRAINT course_uploads_pkey,
    DROP COLUMN version,
    DROP COLUMN replaced,
    ADD COLUMN stage text NOT NULL DEFAULT 'published'
        CHECK (stage IN ('published', 'incoming', 'draft')),
    ADD COLUMN refusal text,
    ADD COLUMN pruned boolean NOT NULL DEFAULT false,
    ADD PRIMARY KEY (course_id, path, stage);

ALTER TABLE tutorium.course_switches RENAME COLUMN path TO item;
ALTER TABLE tutorium.course_switches ADD COLUMN switch text;
-- When a switch was set is not known, so it counts as set when its file arrived.
UPDATE tutorium.course_switches AS old SET switch = json_build_object(
    'path', item, 'visibility', visibility, 'release', release, 'confirmed', confirmed,
    'time', (
        SELECT coalesce(extract(epoch FROM max(uploaded_at)) + 0.001, 0)
        FROM tutorium.course_uploads AS upload
        WHERE upload.course_id = old.course_id
            AND (starts_with(item || '/', path || '/') OR starts_with(path, item || '/'))));
ALTER TABLE tutorium.course_switches
    ALTER COLUMN switch SET NOT NULL,
    DROP COLUMN visibility,
    DROP COLUMN release,
    DROP COLUMN confirmed;
