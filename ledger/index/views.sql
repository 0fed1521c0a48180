-- The documented views (docs/sql.md), over the tables in the schema `stored` and the reader's trust.
-- Trust and status are worked out here at each query, since both change without the log changing.

CREATE VIEW stored.attested AS
SELECT
    s.record,
    s.identity,
    coalesce(t.operator, s.identity) AS operator,
    coalesce(t.author, false) AS author,
    coalesce(t.grader, false) AS grader
FROM stored.signers s LEFT JOIN stored.trust t USING (identity);

CREATE VIEW gradings AS
WITH signed AS (
    SELECT
        record,
        coalesce(min(identity) FILTER (grader), min(identity)) AS signer,
        coalesce(arg_min(operator, identity) FILTER (grader), arg_min(operator, identity)) AS operator,
        bool_or(grader) AS trusted
    FROM stored.attested GROUP BY record
), authors AS (
    SELECT run, coalesce(t.operator, named.identity) AS operator, s.record IS NOT NULL AS attests
    FROM (SELECT run, unnest(signers) AS identity FROM stored.runs) named
    LEFT JOIN stored.trust t USING (identity)
    LEFT JOIN stored.signers s ON s.record = named.run AND s.identity = named.identity
), by_the_author AS (
    SELECT DISTINCT g.grading
    FROM stored.gradings g
    JOIN stored.attested a ON a.record = g.grading
    JOIN authors ON authors.run = g.run AND authors.operator = a.operator
    -- Merely naming a grader as a signer must not silence its dissent.
    WHERE authors.attests OR g.agrees
)
SELECT
    g.grading, g.run, g.time, g.agrees, g.verdict, f.metric, f.claimed, f.observed, s.signer, s.operator,
    coalesce(s.trusted, false) AS trusted,
    coalesce(s.trusted, false) AND own.grading IS NULL AND g.checkable AND g.agrees IS NOT NULL AS counted,
    f.pointed AS needed_pointer, g.upstream, g.could_not_rebuild, r.standard, r.looser, g.attempts,
    g.ledger, g.position
FROM stored.gradings g
LEFT JOIN signed s ON s.record = g.grading
LEFT JOIN stored.runs r ON r.run = g.run
LEFT JOIN by_the_author own USING (grading)
LEFT JOIN stored.findings f ON f.record = g.grading AND f.rank = 0;

CREATE VIEW runs AS
WITH signed AS (
    SELECT record, coalesce(min(identity) FILTER (author), min(identity)) AS signer, bool_or(author) AS trusted
    FROM stored.attested GROUP BY record
), votes AS (
    SELECT
        run,
        count(DISTINCT operator) FILTER (agrees) AS agreeing,
        count(DISTINCT operator) FILTER (NOT agrees) AS dissenting
    FROM gradings WHERE counted GROUP BY run
)
SELECT
    r.run, r.time, r.verdict, r.cause,
    CASE
        WHEN v.dissenting > 0 THEN 'disputed'
        WHEN r.expires <= (SELECT now FROM stored.clock) THEN 'expired'
        WHEN v.agreeing >= greatest(r.quorum, 1) THEN 'confirmed'
        ELSE 'unconfirmed'
    END AS status,
    r.source, r.repository, r."commit", s.signer, coalesce(s.trusted, false) AS trusted,
    r.standard, r.looser, r.patches, r.claims, r.attempts, r.seconds,
    coalesce(v.agreeing, 0) AS agreeing, coalesce(v.dissenting, 0) AS dissenting,
    r.command, r.python, r.image, r.tree, r.expires, r.ledger, r.tool, r.position
FROM stored.runs r LEFT JOIN signed s ON s.record = r.run LEFT JOIN votes v USING (run);

CREATE VIEW verdicts AS
SELECT
    f.run, f.claim, f.metric, f.claimed, f.observed, f.verdict, f.cause, f.dataset, f.subject, f.split, f.cutoff,
    f.claimed_low, f.claimed_high, f.form, f.claimed_text, f.unit, f.observed_text, f.digits_match, f.repeats,
    f.pointed, f.quote, f.line, f.rank,
    r.source, r.repository, r."commit", r.signer, r.trusted, r.standard, r.looser, r.patches, r.status, r.time
FROM stored.findings f JOIN runs r ON r.run = f.record;

CREATE VIEW graded_claims AS
SELECT
    g.grading, f.run, f.claim, f.metric, f.claimed, f.observed, f.verdict, f.cause, f.agrees,
    f.pointed AS needed_pointer, g.signer, g.trusted, g.counted, g.standard, g.looser, g.time
FROM stored.findings f JOIN gradings g ON g.grading = f.record;
