-- What a reading's pictures are drawn from. It is fetched in pieces, so it is not compressed.

ALTER TABLE tutorium.course_readings ADD COLUMN album bytea, ALTER COLUMN album SET STORAGE EXTERNAL;
