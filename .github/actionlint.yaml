paths:
  "**/*.yml":
    ignore:
      # actionlint 1.7.12 is older than GitHub's `queue` key. tests/shipping checks its value.
      - unexpected key "queue" for "concurrency" section
