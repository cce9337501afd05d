# A run freezes its settings when it starts, and jobs read nothing else.


rule settings:
    """Put a unit's settings in place, and remove those that they replace."""
    output:
        settings="results/{study}/settings/{unit}/{digest}.json",
    log:
        "results/{study}/settings/{unit}/{digest}.log",
    wildcard_constraints:
        study=f"_findings|(?:{STUDY_NAMES})(?:/search)?",
        digest="[0-9a-f]{24}",
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        'exec 2>{log:q}; cp "$EVOENSEMBLE_RUN/{wildcards.digest}.json" {output:q}.new; '
        'rm -f "$(dirname {output:q})"/*.json; mv {output:q}.new {output:q}'
