# Snakemake applies this to every run, over any other profile.
rerun-incomplete: true  # after a kill, carry on without being asked
logger: evoensemble  # progress, in place of the full log, which --logger-evoensemble-full shows
show-failed-logs: true
scheduler: greedy  # the default solver takes longer than most of our jobs
scheduler-subsample: 100  # waiting jobs that are weighed at a time; raise it if more than that can run at once
