name: Reperform check
on: pull_request
jobs:
  check:
    runs-on: ubuntu-24.04
    permissions: { contents: read }
    steps:
      - uses: OWNER/reperform@COMMIT
        with: { job: check, baseline: BUNDLE_URL, max-regression: 1% }
