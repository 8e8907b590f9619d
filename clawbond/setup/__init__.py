"""Getting started: `init`, `doctor`, `model check` and the practice agent of `demo` and `sandbox`."""
