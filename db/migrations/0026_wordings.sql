ALTER TABLE tutorium.practice_questions ADD earlier_wordings jsonb NOT NULL DEFAULT '[]';
ALTER TABLE tutorium.practice_answers ADD wording integer, ADD first_given text;
CREATE INDEX ON tutorium.practice_answers (question_id, wording) WHERE counted AND wording IS NOT NULL;
