"""The ensembling algorithms. Each is a function from a `Selection` to a `Choice`, as a user's own is.

Each has a module of its own, so that an edit to one reruns only the jobs that use it. The first paragraph of its
docstring is its entry in `docs/reference/settings.md`.
"""
