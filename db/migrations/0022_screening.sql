ALTER TABLE tutorium.site ADD plain_models text[] NOT NULL DEFAULT '{}';

-- `/v1` redraws these responses' pictures and finds their learners, behind its start.
ALTER TABLE tutorium.responses ADD unscreened boolean NOT NULL DEFAULT true;
ALTER TABLE tutorium.responses ALTER unscreened SET DEFAULT false;
CREATE INDEX ON tutorium.responses (caller) WHERE unscreened;
ALTER TABLE tutorium.responses DROP model;
