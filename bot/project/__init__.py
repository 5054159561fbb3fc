"""What kind of project and file this is, and what it depends on. No I/O."""
