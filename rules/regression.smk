COMPARISONS = {
    dataset: graph_files.COMPARISON.format(dataset=dataset)
    for dataset in GRAPH.datasets
    if CONFIG.graph.baseline
}


# It measures the suspects again, so it runs alone.
rule regression_compare:
    input:
        graph_files.RESULT,
        lambda wildcards: checked(GRAPH.baselines),
        lambda wildcards: GRAPH.gated_inputs(wildcards.dataset, *GRAPH.present),
    output:
        graph_files.COMPARISON,
    log:
        "logs/graph/{dataset}/comparison.log",
    conda:
        TOOLS
    threads: workflow.cores
    resources:
        mem_mb=needs("engine_mb"),
        runtime=needs("duel_minutes"),
    params:
        order=lambda wildcards: GRAPH.comparison_order(**wildcards),
        code=code_fingerprint("gatebench.graph.regression.recheck"),
    script:
        "../scripts/regression_compare.py"


rule regression_report:
    input:
        RESULTS["graph"],
        list(COMPARISONS.values()),
    output:
        record=graph_files.VERDICT,
        report="reports/regression.md",
    log:
        "logs/report/regression.log",
    conda:
        TOOLS
    resources:
        mem_mb=1000,
        runtime=5,
    params:
        results=dict(zip(GRAPH.datasets, RESULTS["graph"])),
        comparisons=COMPARISONS,
        code=code_fingerprint("gatebench.report.regression"),
        templates=files_fingerprint(PACKAGE / "report" / "templates", "*.md.j2"),
    script:
        "../scripts/regression_report.py"


# A rule of its own, since Snakemake deletes the outputs of a job that fails.
# It has no output, so it runs every time.
rule regression:
    input:
        **rules.regression_report.output,
    log:
        "logs/regression.log",
    conda:
        TOOLS
    resources:
        mem_mb=1000,
        runtime=5,
    script:
        "../scripts/regression.py"
