ALTER TABLE tutorium.lti_courses
    ADD begins double precision,
    ADD instructors jsonb NOT NULL DEFAULT '{}';

ALTER TABLE tutorium.teachers
    DROP CONSTRAINT teachers_token_key,
    ADD UNIQUE (token, chatbot_id);
