-- Every table as it stands today, for reading. Databases are built by ../migrations, and
-- tests/db/test_schema.py checks that those add up to this file.

CREATE TABLE tutorium.migrations (
    number integer PRIMARY KEY,
    applied_at timestamptz NOT NULL DEFAULT now()
);

-- == Conversations ==

-- The running servers. One that has not been seen for its `lease` counts as dead.
CREATE TABLE tutorium.nodes (
    id uuid PRIMARY KEY,
    seen_at timestamptz NOT NULL,
    lease interval NOT NULL
);

CREATE TABLE tutorium.conversations (
    id uuid PRIMARY KEY,
    chatbot_id uuid NOT NULL,
    learner text NOT NULL,
    course_id text,
    title text,
    owner uuid,
    epoch bigint NOT NULL DEFAULT 0,
    last_change uuid,
    next_order integer NOT NULL,
    window_start integer NOT NULL DEFAULT 1,
    created_at timestamptz NOT NULL,
    updated_at timestamptz NOT NULL
) WITH (fillfactor = 80); -- room for its updates, which touch no index
CREATE INDEX ON tutorium.conversations (learner, created_at);

CREATE TABLE tutorium.turns (
    id uuid PRIMARY KEY,
    conversation_id uuid NOT NULL REFERENCES tutorium.conversations ON DELETE CASCADE,
    chatbot_id uuid, -- by which questions are counted; null for a teacher's answer or a practice run
    record jsonb NOT NULL,
    state text GENERATED ALWAYS AS (record ->> 'state') STORED,
    ending text GENERATED ALWAYS AS (record ->> 'ending') STORED,
    first_order integer GENERATED ALWAYS AS ((record -> 'first_order')::integer) STORED,
    created_at timestamptz NOT NULL DEFAULT now(),
    -- It shows a gap in the course. Where the record does not say: it searched and found nothing.
    uncovered boolean GENERATED ALWAYS AS (
        coalesce((record -> 'gap')::boolean, record ? 'searches' AND NOT record ? 'citations')
    ) STORED
);
CREATE INDEX ON tutorium.turns (conversation_id, first_order);
CREATE INDEX ON tutorium.turns (conversation_id) WHERE state <> 'ended';

-- The conversations that have a running or queued turn, kept by apply_change. They are few, so a
-- node finds its own and the orphans here, and a learner's other rounds, without a search.
CREATE TABLE tutorium.busy (
    conversation_id uuid PRIMARY KEY REFERENCES tutorium.conversations ON DELETE CASCADE,
    chatbot_id uuid NOT NULL,
    learner text NOT NULL,
    owner uuid,
    adrift boolean NOT NULL, -- it was handed back, or its owner was seen to be dead
    held bigint NOT NULL -- tokens of the learner's allowance, for the round under way
);
CREATE INDEX ON tutorium.busy (owner);
CREATE INDEX ON tutorium.busy (learner);
CREATE INDEX ON tutorium.busy (conversation_id) WHERE adrift;

-- Tokens of a learner's allowance that are held for a model call outside any turn.
CREATE TABLE tutorium.errands (
    id uuid PRIMARY KEY,
    conversation_id uuid NOT NULL REFERENCES tutorium.conversations ON DELETE CASCADE,
    chatbot_id uuid NOT NULL,
    learner text NOT NULL,
    held bigint NOT NULL,
    until timestamptz NOT NULL
);
CREATE INDEX ON tutorium.errands (learner);

CREATE TABLE tutorium.messages (
    id uuid PRIMARY KEY,
    conversation_id uuid NOT NULL REFERENCES tutorium.conversations ON DELETE CASCADE,
    order_number integer NOT NULL,
    turn_id uuid,
    body jsonb NOT NULL,
    encrypted text, -- apart from the body, so that reads for display never touch it
    tokens integer NOT NULL,
    withheld boolean NOT NULL DEFAULT false,
    rating smallint CHECK (rating IN (-1, 1)),
    created_at timestamptz NOT NULL DEFAULT now(),
    updated_at timestamptz NOT NULL DEFAULT now(),
    deleted_at timestamptz,
    UNIQUE (conversation_id, order_number)
);

CREATE TABLE tutorium.citations (
    conversation_id uuid NOT NULL REFERENCES tutorium.conversations ON DELETE CASCADE,
    turn_id uuid NOT NULL,
    number integer NOT NULL,
    id uuid NOT NULL,
    chatbot_id uuid NOT NULL,
    message_id uuid NOT NULL,
    used boolean NOT NULL DEFAULT false, -- an answer holds its marker
    title text NOT NULL,
    content text NOT NULL,
    url text NOT NULL,
    page_id text,
    heading text,
    location text,
    chapter_number integer,
    created_at timestamptz NOT NULL DEFAULT now(),
    -- Of fixed size, so that it fits an index, and counting citations need not read their passages.
    page_key bigint
        GENERATED ALWAYS AS (hashtextextended(coalesce(page_id, url || title), 0)) STORED,
    PRIMARY KEY (conversation_id, turn_id, number)
);

-- The bytes of attachments. A trigger deletes them with the last attachment that names them.
CREATE TABLE tutorium.attachment_contents (
    digest bytea PRIMARY KEY, -- of the chatbot, the learner and the bytes
    data bytea NOT NULL
);

-- The files that learners attach. One that is yet to be sent has no conversation, and one that
-- is sent in two has a row in each.
CREATE TABLE tutorium.attachments (
    id uuid NOT NULL,
    conversation_id uuid REFERENCES tutorium.conversations ON DELETE CASCADE,
    chatbot_id uuid NOT NULL,
    learner text NOT NULL,
    record jsonb NOT NULL,
    digest bytea NOT NULL REFERENCES tutorium.attachment_contents,
    created_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (id, conversation_id)
);
CREATE INDEX ON tutorium.attachments (conversation_id);
CREATE INDEX ON tutorium.attachments (digest);
CREATE INDEX ON tutorium.attachments (learner, chatbot_id);

-- The idempotency keys of requests that were accepted, so that a repeat starts no second turn.
CREATE TABLE tutorium.receipts (
    conversation_id uuid NOT NULL REFERENCES tutorium.conversations ON DELETE CASCADE,
    key text NOT NULL,
    body_hash text NOT NULL,
    turn_id uuid NOT NULL,
    PRIMARY KEY (conversation_id, key)
);

CREATE TABLE tutorium.suggestions (
    conversation_id uuid NOT NULL REFERENCES tutorium.conversations ON DELETE CASCADE,
    message_id uuid NOT NULL,
    position integer NOT NULL,
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    text text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (conversation_id, message_id, position)
);

-- The audit trail of confirmed actions.
CREATE TABLE tutorium.actions (
    conversation_id uuid NOT NULL REFERENCES tutorium.conversations ON DELETE CASCADE,
    call_id text NOT NULL,
    learner text NOT NULL,
    tool_name text NOT NULL,
    arguments jsonb NOT NULL,
    output text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON tutorium.actions (conversation_id);

-- Append-only, and it outlives conversations: deleting one gives no tokens back.
CREATE TABLE tutorium.usage (
    chatbot_id uuid NOT NULL,
    learner text NOT NULL,
    turn_id uuid,
    input_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    cached_tokens bigint NOT NULL,
    estimated boolean NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    change_id uuid, -- the write that stored it, by which add_bill knows a repeat
    cache_write_tokens bigint NOT NULL DEFAULT 0
);
CREATE INDEX ON tutorium.usage (learner, created_at);
CREATE INDEX ON tutorium.usage (chatbot_id, created_at);

-- What `usage` adds up to on each day in UTC, kept by triggers. Writers that overlap take
-- different slots, so none waits for another.
CREATE TABLE tutorium.usage_sums (
    chatbot_id uuid NOT NULL,
    day date NOT NULL,
    slot integer NOT NULL,
    input_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    cached_tokens bigint NOT NULL,
    cache_write_tokens bigint NOT NULL,
    PRIMARY KEY (chatbot_id, day, slot)
) WITH (fillfactor = 50); -- room for its updates, which touch no index

-- The parts of a budget that nodes may spend without asking: see chatbots/spending/budget.py.
CREATE TABLE tutorium.budget_shares (
    chatbot_id uuid NOT NULL,
    holder uuid NOT NULL,
    serial bigint NOT NULL, -- of the holder's newest claim
    in_money boolean NOT NULL,
    amount double precision NOT NULL,
    until timestamptz NOT NULL,
    PRIMARY KEY (chatbot_id, holder)
) WITH (fillfactor = 50);

-- What anonymous visitors have lately spent from each address: see chatbots/spending/pacing.py.
CREATE TABLE tutorium.address_spending (
    id uuid PRIMARY KEY, -- a keyed hash of the budget and the address
    chatbot_id uuid NOT NULL,
    empty_at timestamptz NOT NULL, -- when all of it will have been made up for
    refused_at timestamptz -- when a visitor there last got quotations instead of the model
) WITH (fillfactor = 70);

-- The rate limits that several processes share: see http/auth/rates.py. A crash empties it.
CREATE UNLOGGED TABLE tutorium.rates (
    key bigint PRIMARY KEY, -- a keyed hash, so that no address is stored
    empty_at timestamptz NOT NULL
) WITH (fillfactor = 70);

-- == Courses ==

-- The index of every course. Nodes keep a copy in memory and search that.

CREATE TABLE tutorium.courses (
    id text PRIMARY KEY,
    folder text,
    -- Changes with every write to the course's pages; nodes poll it.
    version uuid NOT NULL DEFAULT gen_random_uuid(),
    reader uuid -- the node that is reading its uploads
);

-- The files of the folder, of the published uploads, of the uploads with their drafts, or of one
-- page that a host put. `readings` are the keys that `content` names.
CREATE TABLE tutorium.course_sources (
    course_id text NOT NULL REFERENCES tutorium.courses ON DELETE CASCADE,
    name text NOT NULL,
    version uuid NOT NULL DEFAULT gen_random_uuid(),
    content text NOT NULL,
    readings text[] NOT NULL,
    original bytea, -- a host's page as it was put
    PRIMARY KEY (course_id, name)
);

-- What was read of a file, under a digest of all that the reading depends on.
CREATE TABLE tutorium.course_readings (
    course_id text NOT NULL REFERENCES tutorium.courses ON DELETE CASCADE,
    key text NOT NULL,
    outcome text NOT NULL,
    document text,
    created_at timestamptz NOT NULL DEFAULT now(),
    album bytea, -- what its pictures are drawn from
    PRIMARY KEY (course_id, key)
);
ALTER TABLE tutorium.course_readings ALTER COLUMN album SET STORAGE EXTERNAL;

-- Pages as releases up to schema 16 stored them. A start moves them to the two tables above.
CREATE TABLE tutorium.course_pages (
    course_id text NOT NULL REFERENCES tutorium.courses ON DELETE CASCADE,
    id text NOT NULL,
    entry text NOT NULL,
    PRIMARY KEY (course_id, id)
);

-- Keyed by what was embedded, so an edit to one section leaves the page's other vectors valid.
CREATE TABLE tutorium.course_vectors (
    course_id text NOT NULL REFERENCES tutorium.courses ON DELETE CASCADE,
    model text NOT NULL,
    digest bytea NOT NULL,
    vector bytea NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (course_id, digest, model)
);

-- What teachers uploaded. The bytes are the chunks of `blob`.
CREATE TABLE tutorium.course_uploads (
    course_id text NOT NULL REFERENCES tutorium.courses ON DELETE CASCADE,
    path text NOT NULL,
    blob uuid NOT NULL,
    size bigint NOT NULL,
    digest text NOT NULL,
    as_written boolean NOT NULL,
    changes text,
    uploaded_at timestamptz NOT NULL DEFAULT now(),
    stage text NOT NULL DEFAULT 'published' CHECK (stage IN ('published', 'incoming', 'draft')),
    refusal text,
    pruned boolean NOT NULL DEFAULT false,
    PRIMARY KEY (course_id, path, stage)
);

CREATE TABLE tutorium.course_upload_chunks (
    course_id text NOT NULL REFERENCES tutorium.courses ON DELETE CASCADE,
    blob uuid NOT NULL,
    number integer NOT NULL,
    data bytea NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (course_id, blob, number)
);

-- Teachers' switches on pages and folders, as JSON. `item` is an identity in an LMS, or a path.
CREATE TABLE tutorium.course_switches (
    course_id text NOT NULL REFERENCES tutorium.courses ON DELETE CASCADE,
    item text NOT NULL,
    switch text NOT NULL,
    PRIMARY KEY (course_id, item)
);

-- == The Responses API ==

-- Stored responses of the Responses API. Bodies are JSON in bytea and outside names are SHA-256
-- digests, because text and jsonb refuse NUL, and an index refuses long values.
CREATE TABLE tutorium.responses (
    caller bytea NOT NULL,
    id text NOT NULL,
    position bigint GENERATED ALWAYS AS IDENTITY,
    created_at timestamptz NOT NULL DEFAULT now(),
    conversation bytea,
    response bytea NOT NULL,
    input bytea NOT NULL,
    input_ids bytea[] NOT NULL,
    output_ids bytea[] NOT NULL,
    earlier text[] NOT NULL,
    replayable boolean NOT NULL,
    leased_until timestamptz, -- null once the response has ended
    rerun bytea,
    chatbot_id uuid, -- with `learner`, whose a response of /v1 is
    learner text, -- empty for items added to a conversation of /v1, and null for a host's own
    unscreened boolean NOT NULL DEFAULT false, -- stored before /v1 redrew pictures
    PRIMARY KEY (caller, id)
);
CREATE INDEX ON tutorium.responses (caller) WHERE unscreened;
CREATE INDEX ON tutorium.responses (caller, conversation, position) WHERE conversation IS NOT NULL;
CREATE INDEX ON tutorium.responses USING gin ((input_ids || output_ids));
CREATE INDEX ON tutorium.responses (learner);
CREATE INDEX ON tutorium.responses (created_at);
CREATE INDEX ON tutorium.responses (position) WHERE rerun IS NOT NULL;

-- Which responses of /v1 a conversation holds, oldest first. Only the last can be continued in it.
CREATE TABLE tutorium.response_threads (
    conversation_id uuid PRIMARY KEY REFERENCES tutorium.conversations ON DELETE CASCADE,
    response_ids text[] NOT NULL,
    extended_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON tutorium.response_threads USING gin (response_ids);

-- == Sign-in ==

-- What every node must sign with. Deleting a row and restarting voids all that it signed.
CREATE TABLE tutorium.secrets (
    name text NOT NULL,
    value bytea NOT NULL, -- encrypted: see db/secret_key.py
    key_id text NOT NULL DEFAULT '', -- of the key that encrypted it; empty until one has
    used_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (name, key_id)
);

-- The nonces of LTI launches that have been used, until they would have expired anyway.
CREATE TABLE tutorium.lti_launches (
    nonce text PRIMARY KEY,
    expires_at timestamptz NOT NULL
);
CREATE INDEX ON tutorium.lti_launches (expires_at);

-- The LMSs that have registered themselves. The settings are those of an [lti.NAME] table.
CREATE TABLE tutorium.lti_platforms (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    settings jsonb NOT NULL
);

-- The LMSs' courses from which the tutor has been opened, so that an administrator can link them.
CREATE TABLE tutorium.lti_courses (
    issuer text NOT NULL,
    client_id text NOT NULL,
    deployment text NOT NULL,
    id text NOT NULL,
    name text NOT NULL,
    begins double precision, -- POSIX time
    instructors jsonb NOT NULL DEFAULT '{}', -- by their ids, the day of each one's last launch
    PRIMARY KEY (issuer, client_id, deployment, id)
);

-- == Teachers ==

-- One row, for the whole installation.
CREATE TABLE tutorium.site (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    secret text NOT NULL, -- keys the pseudonyms and aliases of functions.sql
    teacher_token bytea, -- SHA-256 of the token in the administrator's link
    address text, -- where the server last said that it is
    plain_models text[] NOT NULL DEFAULT '{}', -- digests: see chatbots/models/remembering.py
    links boolean NOT NULL DEFAULT true, -- whether invited teachers' links work
    provider text, -- the settings of the school's sign-in, with its secret encrypted
    mail text -- likewise, of the SMTP server
);

-- What must be known of a chatbot after its configuration has changed or gone.
CREATE TABLE tutorium.chatbot_states (
    chatbot_id uuid PRIMARY KEY,
    key text NOT NULL,
    changes jsonb NOT NULL DEFAULT '{}', -- teachers' changes to its settings, by dotted name
    revisions jsonb NOT NULL DEFAULT '{}', -- of each setting's latest change or reset
    retention_days bigint NOT NULL DEFAULT 0,
    private tstzmultirange NOT NULL DEFAULT '{}', -- when it ran with transcripts off
    private_on uuid[] NOT NULL DEFAULT '{}' -- the nodes that run it so now, which keep that open
);

-- Questions that have come before a teacher: sent on by their learners, or answered unasked. The
-- words are copies, so a question that is edited or taken back stays as it was sent.
CREATE TABLE tutorium.referrals (
    id uuid PRIMARY KEY, -- that of the question's turn
    conversation_id uuid NOT NULL REFERENCES tutorium.conversations ON DELETE CASCADE,
    chatbot_id uuid NOT NULL,
    sent boolean NOT NULL, -- by the learner, which shows it also while transcripts are off
    question text NOT NULL,
    tutor_answer text NOT NULL,
    note text NOT NULL,
    language text NOT NULL, -- of the words that introduce the answer
    created_at timestamptz NOT NULL DEFAULT now(),
    closed_at timestamptz, -- when it was answered or dismissed
    answer text,
    answer_id uuid, -- of the turn that holds the answer in the conversation
    page_title text, -- if the answer was made a page of the course
    delivered boolean NOT NULL DEFAULT false, -- the conversation's actor has stored the answer
    seen boolean NOT NULL DEFAULT false, -- the learner's page has shown it
    corrects uuid -- the first `answer_id`, once the answer has been corrected
);
CREATE INDEX ON tutorium.referrals (conversation_id);
CREATE INDEX ON tutorium.referrals (chatbot_id, closed_at);
CREATE INDEX ON tutorium.referrals (chatbot_id) WHERE answer IS NOT NULL AND NOT delivered;

-- The teacher's views. A row enters each of these once, in its final state.
CREATE INDEX ON tutorium.conversations (chatbot_id, created_at, id);
CREATE INDEX ON tutorium.turns (chatbot_id, created_at, id) INCLUDE (ending, uncovered)
    WHERE state IN ('ended', 'suspended');
CREATE INDEX ON tutorium.citations (chatbot_id, created_at) INCLUDE (page_key) WHERE used;
CREATE INDEX ON tutorium.messages (created_at) INCLUDE (conversation_id, turn_id, rating)
    WHERE rating IS NOT NULL;

-- == Practice ==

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
    earlier_wordings jsonb NOT NULL DEFAULT '[]', -- the records that were answered and then reworded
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
    created_at timestamptz NOT NULL DEFAULT now(),
    wording integer, -- if the question has been reworded since, an index in `earlier_wordings`
    first_given text -- and `given` as it was for that wording
);
CREATE INDEX ON tutorium.practice_answers (learner, question_id);
CREATE INDEX ON tutorium.practice_answers (question_id, counted, correct, given, readable);
CREATE INDEX ON tutorium.practice_answers (conversation_id);
CREATE INDEX ON tutorium.practice_answers (chatbot_id, created_at);
CREATE INDEX ON tutorium.practice_answers (question_id) WHERE flag IS NOT NULL;
CREATE INDEX ON tutorium.practice_answers (question_id, wording) WHERE counted AND wording IS NOT NULL;

-- Each time that a learner has had their work on an exercise checked.
CREATE TABLE tutorium.work_checks (
    id uuid PRIMARY KEY, -- of the turn
    chatbot_id uuid NOT NULL,
    learner text NOT NULL,
    exercise text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON tutorium.work_checks (learner, exercise);

-- == Hosts ==

-- The courses and chatbots that a host has put while Tutorium runs.

CREATE TABLE tutorium.hosted_courses (
    id text PRIMARY KEY,
    settings text NOT NULL
);

CREATE TABLE tutorium.hosted_chatbots (
    id uuid PRIMARY KEY,
    key text NOT NULL,
    -- Null also when the course is one of the configuration's.
    hosted_course text REFERENCES tutorium.hosted_courses,
    settings text NOT NULL,
    made boolean NOT NULL DEFAULT false -- by the administrator, with a course of its own
);

-- Those whom the administrator has invited: by a link, an address or a group.
CREATE TABLE tutorium.teachers (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    chatbot_id uuid, -- null for an administrator
    name text NOT NULL, -- whatever the administrator typed, to tell them apart
    token bytea, -- SHA-256 of the token in their link, which opens the copies that it makes too
    created_at timestamptz NOT NULL DEFAULT now(),
    role text NOT NULL DEFAULT 'teacher',
    email text,
    group_name text,
    UNIQUE (token, chatbot_id)
);

-- Sign-ins with the school's provider. One that has ended stays a while, for mail to a group.
CREATE TABLE tutorium.staff_sessions (
    token bytea PRIMARY KEY, -- SHA-256
    subject text NOT NULL,
    name text NOT NULL,
    email text, -- only if the provider vouches for it
    groups text[] NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL
);

-- What staff have changed, exported and read: see http/audit.py.
CREATE TABLE tutorium.audit (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    created_at timestamptz NOT NULL DEFAULT now(),
    chatbot_id uuid, -- whose teachers see it
    course text, -- that chatbot's name at the time
    who text NOT NULL,
    action text NOT NULL,
    subject text NOT NULL
);
CREATE INDEX ON tutorium.audit (created_at, id);
CREATE INDEX ON tutorium.audit (chatbot_id, created_at, id);

-- The last mail to each address.
CREATE TABLE tutorium.mailings (
    email text PRIMARY KEY,
    digest bytea NOT NULL, -- of its text
    sent_at timestamptz NOT NULL DEFAULT now(),
    failure text,
    retry boolean NOT NULL DEFAULT false -- it surely did not go
);

-- The models that the administrator has connected. Their keys are encrypted.
CREATE TABLE tutorium.models (
    name text PRIMARY KEY,
    settings text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);

-- One row, with the one number that nodes poll. The triggers in functions.sql raise it.
CREATE TABLE tutorium.catalog (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    version bigint NOT NULL DEFAULT 1,
    example_removed boolean NOT NULL DEFAULT false, -- by the administrator
    example_has_questions boolean NOT NULL DEFAULT false
);
