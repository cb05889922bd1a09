-- name: read
SELECT links, provider, mail, mail_failure FROM tutorium.site

-- name: put_provider
UPDATE tutorium.site SET provider = %(settings)s, links = links OR %(settings)s::text IS NULL

-- name: put_links
UPDATE tutorium.site SET links = %s

-- name: put_mail
UPDATE tutorium.site SET mail = %s, mail_failure = NULL

-- name: note_mail_failure
UPDATE tutorium.site SET mail_failure = %s
