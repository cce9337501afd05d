# A run freezes its settings when it starts, and jobs read nothing else.


localrules:
    settings,


rule settings:
    """Put a unit's settings in place, and remove those that they replace."""
    output:
        settings=RESULTS / "{folder}/settings/{unit}/{digest}.json",
    log:
        RESULTS / "{folder}/settings/{unit}/{digest}.log",
    wildcard_constraints:
        folder=f"[^/]+|{NAME}/{SEARCH}",
        digest="[0-9a-f]{24}",
    conda:
        ENVIRONMENT
    shell:
        "exec 2>{log}; rm -f $(dirname {output})/*.json; "
        'cp "$EVOENSEMBLE_RUN/{wildcards.digest}.json" {output}.new; mv {output}.new {output}'
