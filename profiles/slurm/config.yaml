# `snakemake --profile slurm`. Your cluster's settings are these, and stand nowhere else.
jobs: 75  # submissions at once
cores: 64  # the most threads that a job may ask for
resources:
  min_minutes: 10  # the least time that a submission asks for; raise it if short jobs time out on a slow file system
  max_minutes: 1440  # the partition's time limit
  max_mem_mb: 64000  # the most memory that a submission may ask for
# default-resources:
#   slurm_account: my-account
#   slurm_partition: my-partition

executor: slurm
local-cores: 2
retries: 3  # each with twice the time and memory, up to the limits
keep-going: true
latency-wait: 30
slurm-status-command: squeue  # sacct hangs on a cluster without accounting
slurm-pass-command-as-script: true  # a large group's command is too long for a command line
