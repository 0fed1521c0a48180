name: Reperform
on:
  release:
    types: [published]
jobs:
  run:
    runs-on: ubuntu-24.04
    permissions: { contents: read }
    steps:
      - uses: OWNER/reperform@COMMIT
        with: { job: run, log: LOG_KEY }
  publish:
    needs: run
    concurrency: reperform
    runs-on: ubuntu-24.04
    permissions: { contents: write, id-token: write }
    steps:
      - uses: OWNER/reperform@COMMIT
        with: { job: publish, keys: "${{ secrets.REPERFORM_KEYS }}" }
