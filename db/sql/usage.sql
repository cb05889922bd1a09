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

-- name: known_keys
SELECT chatbot_id, key FROM tutorium.chatbot_states

-- name: by_month
SELECT to_char(day, 'YYYY-MM'), coalesce(original, chatbot_id), sum(input_tokens)::bigint,
    sum(output_tokens)::bigint, sum(cached_tokens)::bigint, sum(cache_write_tokens)::bigint
FROM tutorium.usage_sums
LEFT JOIN unnest(%s::uuid[], %s::uuid[]) AS trials (chatbot_id, original) USING (chatbot_id)
GROUP BY 1, 2 HAVING sum(input_tokens + output_tokens) > 0 ORDER BY 1 DESC, 3 DESC
