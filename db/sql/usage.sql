-- name: of_learner
SELECT tutorium.tokens_used(%(chatbot)s, %(learner)s, %(since)s)

-- name: end_errand
WITH ended AS (DELETE FROM tutorium.errands WHERE id = %(errand)s)
SELECT tutorium.add_bill(%(bill)s::jsonb)

-- name: add_address_spending
WITH swept AS (
    DELETE FROM tutorium.address_spending WHERE id IN (
        SELECT id FROM tutorium.address_spending
        WHERE empty_at < now() AND %(sweep)s AND id <> ALL (%(ids)s::uuid[]) FOR UPDATE SKIP LOCKED)
)
INSERT INTO tutorium.address_spending AS old (id, chatbot_id, empty_at, refused_at)
SELECT id, chatbot, now() + make_interval(secs => seconds), CASE WHEN refused THEN now() END
FROM unnest(%(ids)s::uuid[], %(chatbots)s::uuid[], %(seconds)s::float8[], %(refused)s::boolean[])
    AS added (id, chatbot, seconds, refused)
ORDER BY id
ON CONFLICT (id) DO UPDATE SET
    empty_at = greatest(old.empty_at, now()) + (excluded.empty_at - now()),
    refused_at = coalesce(excluded.refused_at, old.refused_at)
RETURNING id, extract(epoch FROM empty_at - now())::float8

-- name: refused_lately
SELECT DISTINCT chatbot_id FROM tutorium.address_spending
WHERE refused_at > now() - interval '1 day'
