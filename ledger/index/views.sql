-- The documented views (docs/sql.md), over the index in the schema `stored`. The schema `reader` holds what
-- depends on trust and time, worked out for each query, since both change without the log changing.

CREATE VIEW gradings AS
SELECT
    g.grading, g.run, g.time, g.agrees, g.verdict, f.metric, f.claimed, f.observed, v.signer, v.operator,
    v.trusted, v.record IS NOT NULL AND v.not_counted IS NULL AS counted, v.not_counted,
    f.pointed AS needed_pointer, g.upstream, g.could_not_rebuild, coalesce(r.standard, d.standard) AS standard, r.looser, g.attempts,
    g.ledger, g.position
FROM stored.gradings g
LEFT JOIN reader.votes v ON v.record = g.grading
LEFT JOIN stored.runs r ON r.run = g.run
LEFT JOIN stored.decisions d ON d.id = g.run
LEFT JOIN stored.findings f ON f.record = g.grading AND f.rank = 0;

CREATE VIEW disputes AS
SELECT
    d.dispute, d.run, d.time, d.reason, d.evidence, v.signer, v.operator,
    v.trusted, v.record IS NOT NULL AND v.not_counted IS NULL AS counted, v.not_counted, d.ledger, d.position
FROM stored.disputes d LEFT JOIN reader.votes v ON v.record = d.dispute;

-- A run with no row in reader.standings is attested only by keys, and nothing has been said of it.
CREATE VIEW runs AS
WITH signed AS (
    SELECT
        record,
        coalesce(min(a.identity), min(s.identity)) AS signer,
        count(a.identity) > 0 AS trusted
    FROM stored.signers s LEFT JOIN reader.authors a ON a.identity = s.identity GROUP BY record
)
SELECT
    r.run, r.time, r.verdict, r.cause,
    coalesce(t.status, if(r.expires <= (SELECT now FROM reader.clock), 'expired', 'unconfirmed')) AS status,
    r.source, r.source_digest, r.repository, r."commit",
    coalesce(t.signer, s.signer) AS signer, coalesce(t.trusted, s.trusted, false) AS trusted,
    r.standard, r.looser, r.patches, r.repairs, r.claims, r.attempts, r.seconds,
    coalesce(t.agreeing, 0) AS agreeing, coalesce(t.dissenting, 0) AS dissenting,
    coalesce(t.disputes, 0) AS disputes, t.reviewed, r.previous, t.superseded_by,
    r.command, r.python, r.image, r.tree, coalesce(t.expires, r.expires) AS expires, r.ledger, r.tool, r.position
FROM stored.runs r LEFT JOIN signed s ON s.record = r.run LEFT JOIN reader.standings t USING (run);

CREATE VIEW verdicts AS
SELECT
    f.run, f.claim, f.metric, f.claimed, f.observed, f.verdict, f.cause, f.dataset, f.subject, f.split, f.cutoff,
    f.claimed_low, f.claimed_high, f.form, f.claimed_text, f.unit, f.observed_text, f.observed_unit,
    f.digits_match, f.repeats, f.pointed, f.quote, f.line, f.page, f.rank,
    r.source, r.source_digest, r.repository, r."commit", r.signer, r.trusted, r.standard, r.looser, r.patches, r.status, r.time
FROM stored.findings f JOIN runs r ON r.run = f.record;

-- A review of imported findings is about no run, so nothing weighs it.
CREATE VIEW reviews AS
WITH signed AS (
    SELECT record, coalesce(min(a.identity), min(s.identity)) AS signer, count(a.identity) > 0 AS trusted
    FROM stored.signers s LEFT JOIN reader.authors a ON a.identity = s.identity GROUP BY record
)
SELECT
    w.review, w.run, w.time, w.conclusion, w.findings, w.concerns,
    coalesce(w.repository, r.repository) AS repository, coalesce(w."commit", r."commit") AS "commit",
    w.model, w.tokens, w.history, coalesce(v.signer, s.signer) AS signer, v.operator,
    coalesce(v.trusted, s.trusted, false) AS trusted, v.record IS NOT NULL AND v.not_counted IS NULL AS counted,
    v.not_counted, w.ledger, w.position
FROM stored.reviews w
LEFT JOIN reader.votes v ON v.record = w.review
LEFT JOIN signed s ON s.record = w.review
LEFT JOIN stored.runs r ON r.run = w.run;

CREATE VIEW review_findings AS
SELECT
    f.review, w.run, f.finding, f.rule, f.file, f.line, f.outcome, f.stands, f.message, f.claims, f.listed,
    f.cause, f.reason, f.correction, f.part_of, f.merged_into, w.signer, w.trusted, w.counted, w.time
FROM stored.review_findings f JOIN reviews w USING (review);

CREATE VIEW graded_claims AS
SELECT
    g.grading, f.run, f.claim, f.metric, f.claimed, f.observed, f.verdict, f.cause, f.agrees,
    f.pointed AS needed_pointer, g.signer, g.trusted, g.counted, g.standard, g.looser, g.time
FROM stored.findings f JOIN gradings g ON g.grading = f.record;

-- Whoever imported an external run said which key anchors it, so that counts only if the reader trusts them.
CREATE VIEW external_runs AS
WITH ours AS (SELECT DISTINCT record FROM stored.signers JOIN reader.authors USING (identity))
SELECT
    e.* EXCLUDE (anchored, status),
    e.anchored AND ours.record IS NOT NULL AS trusted,
    CASE
        WHEN trusted AND e.status = 'disputed' THEN 'disputed'
        WHEN e.expires <= clock.now THEN 'expired'
        WHEN trusted THEN e.status
        ELSE 'unconfirmed'
    END AS status
FROM stored.external_runs e LEFT JOIN ours ON ours.record = e.record, reader.clock;

CREATE VIEW external_attempts AS FROM stored.external_attempts;

CREATE VIEW external_regrades AS FROM stored.external_regrades;

CREATE VIEW suites AS
WITH ours AS (SELECT DISTINCT record FROM stored.signers JOIN reader.authors USING (identity))
SELECT
    s.*, (SELECT min(time) FROM stored.reveals WHERE suite = s.suite) AS revealed,
    ours.record IS NOT NULL AS trusted
FROM stored.suites s LEFT JOIN ours ON ours.record = s.suite;

-- Filing takes a score only if the key in its suite's private half attests it.
CREATE VIEW board AS
WITH attempts AS (
    SELECT
        c.suite, s.name, c.submitter, c.attempt, r.repository, r."commit", c.outcome, c.passed, s.cases,
        c.passed / s.cases AS score, r.verdict, r.status, r.trusted, coalesce(r.time <= s.revealed, true) AS blind,
        c.run, c.answers, r.time, r.position
    FROM stored.scores c JOIN runs r USING (run) JOIN suites s USING (suite)
)
SELECT
    *,
    if(blind AND passed IS NOT NULL, rank() OVER (PARTITION BY suite, blind ORDER BY passed DESC NULLS LAST), NULL) AS rank,
    rank IS NOT NULL AND row_number() OVER (
        PARTITION BY suite, blind, submitter ORDER BY passed DESC NULLS LAST, position
    ) = 1 AS best
FROM attempts;

-- Every decision has a row in reader.standings.
CREATE VIEW decisions AS
SELECT
    d.id, d.time, d.question, d.decision, d.confidence, d.reason, t.provisional, t.status, d.standard, d.sources,
    d.challenges, d.model, t.signer, t.trusted, t.agreeing, t.dissenting, t.disputes, d.previous, t.superseded_by,
    t.expires, d.ledger, d.position
FROM stored.decisions d JOIN reader.standings t ON t.run = d.id;

CREATE VIEW criteria AS FROM stored.criteria;

CREATE VIEW evidence AS FROM stored.evidence;
