#!/usr/bin/env bash
# Score four submissions against a blind suite. The host, the runner and the judge each have a home of their
# own in suite-output/, and the runner is given only the public half.
set -euo pipefail
unset REPERFORM_LEDGER
submissions=$(cd "$(dirname "$0")" && pwd)

rm -rf suite-output
mkdir suite-output
cd suite-output
as() { printf '\n%s$ reperform %s\n' "$1" "${*:2}" >&2; REPERFORM_HOME=$1 reperform "${@:2}"; }

as runner identity > runner.toml
as host suite new median
sed -i.original 's/^seconds = .*/seconds = 4/' median/suite.toml
as host suite freeze median -o frozen --runner runner.toml

for name in right wrong crashing endless; do
  cp -R "$submissions/$name" "$name"
  git -C "$name" init --quiet
  git -C "$name" add solution.py
  git -C "$name" -c user.name=example -c user.email=example@example.invalid commit --quiet --message "$name"
  as runner suite answer frozen/public.zip "$name" --commit "$(git -C "$name" rev-parse HEAD)" -o "$name-answers.zip"
  # Status 1 is a submission that the suite does not accept.
  as judge suite judge frozen/private.json "$name-answers.zip" -o "$name-run.zip" || [ $? = 1 ]
done

as judge suite board median
as judge suite reveal frozen/private.json -o reveal.zip
as judge identity > judge.toml
as reader verify right-run.zip reveal.zip --trust judge.toml
