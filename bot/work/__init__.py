"""The one orchestrator: equips a run, solves it, saves it and hands it to its destination."""
