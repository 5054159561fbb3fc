"""GitHub as a destination: branches, pull requests, their discussion and gpte's comments."""
