"""One module for each rule of the workflow: files in, files out.

Each has a function `run(job)`. What differs between tasks is in the function that `job.settings["task"]` names. The
stages are kept apart, however short, because an edit to a module reruns every job that imports it.
"""
