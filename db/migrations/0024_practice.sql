ALTER TABLE tutorium.catalog ADD example_has_questions boolean NOT NULL DEFAULT false;

-- A chatbot's practice questions. `record` is a PracticeQuestion of practice/questions.py.
CREATE TABLE tutorium.practice_questions (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    chatbot_id uuid NOT NULL,
    position bigint GENERATED ALWAYS AS IDENTITY,
    record jsonb NOT NULL,
    version integer NOT NULL DEFAULT 1, -- of the record
    state text NOT NULL CHECK (state IN ('draft', 'approved')),
    page text, -- its path
    source text NOT NULL, -- such as the name of its bank
    passage text NOT NULL DEFAULT '', -- what supports the key of one that a model drafted
    -- Digests of it as it was added, by which a bank that is uploaded again is known.
    identity text NOT NULL,
    digest text NOT NULL,
    UNIQUE (chatbot_id, identity)
);

-- Learners' marked answers. A mark outlives its conversation; a trigger then drops their words.
CREATE TABLE tutorium.practice_answers (
    question_id uuid NOT NULL REFERENCES tutorium.practice_questions ON DELETE CASCADE,
    chatbot_id uuid NOT NULL, -- the question's, or that of the copy which teachers try out
    learner text NOT NULL,
    conversation_id uuid REFERENCES tutorium.conversations ON DELETE SET NULL,
    given text, -- see practice/marking.py
    typed boolean NOT NULL,
    correct boolean NOT NULL,
    counted boolean NOT NULL, -- it is the learner's first, which the teacher's view counts
    readable boolean NOT NULL, -- it was not typed while its conversation was hidden from teachers
    flag text, -- the learner's note, if they have flagged the question
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON tutorium.practice_answers (learner, question_id);
CREATE INDEX ON tutorium.practice_answers (question_id, counted, correct, given, readable);
CREATE INDEX ON tutorium.practice_answers (conversation_id);
CREATE INDEX ON tutorium.practice_answers (chatbot_id, created_at);
CREATE INDEX ON tutorium.practice_answers (question_id) WHERE flag IS NOT NULL;

-- Each time that a learner has had their work on an exercise checked.
CREATE TABLE tutorium.work_checks (
    id uuid PRIMARY KEY, -- of the turn
    chatbot_id uuid NOT NULL,
    learner text NOT NULL,
    exercise text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON tutorium.work_checks (learner, exercise);
