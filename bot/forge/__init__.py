"""GitHub's API. `github.GitHub` is the way in, and `types` is what it returns."""
