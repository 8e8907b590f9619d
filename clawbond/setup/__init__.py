"""Getting an agent bound and working: `init` and `doctor`."""
