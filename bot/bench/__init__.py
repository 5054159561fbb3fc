"""`gpte bench`: the real pipeline on a suite of tasks, scored by tests that the model never saw."""
