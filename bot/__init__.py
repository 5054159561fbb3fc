"""gpte: a pull request bot that shows its evidence and its cost."""
