#!/usr/bin/env bash
# The main job on real input: reproduce the accuracy that river publishes, and have a second identity
# confirm it. Both parties live in demo-output/, so your own keys and ledger are not touched.
set -euo pipefail
unset REPERFORM_LEDGER

rm -rf demo-output
mkdir demo-output
cd demo-output
trap 'rm -rf grader-cache' EXIT

author() { printf '\nauthor$ reperform %s\n' "$*" >&2; REPERFORM_HOME=author reperform "$@"; }
# The grader shares nothing with the author, not even a cache.
grader() { printf '\ngrader$ reperform %s\n' "$*" >&2; REPERFORM_HOME=grader REPERFORM_CACHE=grader-cache reperform "$@"; }

author run pypi:river==0.27.0
run=$(REPERFORM_HOME=author reperform sql --format csv 'SELECT run[:12] FROM runs' | tail -n 1)
author export "$run" -o run.zip
author identity --operator "demo author" > author.toml

grader verify run.zip --trust author.toml
grader regrade run.zip -o grading.zip
grader identity --operator "demo grader" > grader.toml

author trust add grader.toml
author import grading.zip
author sql "SELECT 'author' AS party, signer[:20] AS signer, metric, claimed, observed, verdict, status FROM verdicts
  UNION ALL
  SELECT 'grader', signer[:20], metric, claimed, observed, verdict, if(agrees, 'agrees', 'dissents') FROM gradings"

printf '\nThe bundles and both ledgers are in demo-output/. Try:\n'
printf '  REPERFORM_HOME=demo-output/author .venv/bin/reperform show %s\n' "$run"
