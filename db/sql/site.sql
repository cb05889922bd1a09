-- name: read
SELECT links, provider, mail, (
    SELECT failure FROM tutorium.mailings
    WHERE failure IS NOT NULL AND sent_at > now() - interval '24 hours' ORDER BY sent_at DESC LIMIT 1)
FROM tutorium.site

-- name: put_provider
UPDATE tutorium.site SET provider = %(settings)s, links = links OR %(settings)s::text IS NULL

-- name: put_links
UPDATE tutorium.site SET links = %s

-- name: put_mail
WITH forgotten AS (UPDATE tutorium.mailings SET failure = NULL)
UPDATE tutorium.site SET mail = %s
