"""The warm start: short jobs run in forks of one process that has its libraries loaded.

Importing the libraries takes longer than most jobs do. So each rule runs `pipeline.launcher`, which hands its job to
`server`, which passes it on to a `worker`. The server lives as long as one local run, and listens on a socket in a
folder that only its user can open. Jobs that are long, retried or on a cluster start afresh, as does any that cannot
reach it.
"""
