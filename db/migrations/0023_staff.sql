ALTER TABLE tutorium.teachers
    ALTER chatbot_id DROP NOT NULL,
    ALTER token DROP NOT NULL,
    ADD role text NOT NULL DEFAULT 'teacher',
    ADD email text,
    ADD group_name text;

ALTER TABLE tutorium.site
    ADD links boolean NOT NULL DEFAULT true,
    ADD provider text,
    ADD mail text;

ALTER TABLE tutorium.referrals ADD corrects uuid;

CREATE TABLE tutorium.staff_sessions (
    token bytea PRIMARY KEY,
    subject text NOT NULL,
    name text NOT NULL,
    email text,
    groups text[] NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL
);

CREATE TABLE tutorium.audit (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    created_at timestamptz NOT NULL DEFAULT now(),
    chatbot_id uuid,
    course text,
    who text NOT NULL,
    action text NOT NULL,
    subject text NOT NULL
);
CREATE INDEX ON tutorium.audit (created_at, id);
CREATE INDEX ON tutorium.audit (chatbot_id, created_at, id);

CREATE TABLE tutorium.mailings (
    email text PRIMARY KEY,
    digest bytea NOT NULL,
    sent_at timestamptz NOT NULL DEFAULT now(),
    failure text,
    retry boolean NOT NULL DEFAULT false
);
