from gatebench.graph import jobs as graph_jobs

GRAPH = add_plan(graph_jobs.GraphJobs, CONFIG.graph)
ILLUSTRATIONS["graph"] = ["reports/charts"]


rule graph_fixture:
    input:
        users_files(GRAPH.source_files),
    output:
        graph_jobs.FIXTURE_FILES,
    log:
        "logs/graph/{dataset}/fixture.log",
    wildcard_constraints:
        dataset=one_of(GRAPH.ids),
    conda:
        TOOLS
    resources:
        mem_mb=needs(GRAPH, "own_mb"),
        runtime=needs(GRAPH, "own_minutes"),
    params:
        order=by_job(GRAPH.fixture_order),
        contents=contents_of(GRAPH.source_files),
        code=code_fingerprint("gatebench.graph.dataset.fixture"),
    script:
        "../scripts/graph_fixture.py"


rule graph_oracle:
    input:
        graph_jobs.FIXTURE_FILES,
    output:
        graph_jobs.ORACLE,
    log:
        "logs/graph/{dataset}/oracle.log",
    wildcard_constraints:
        dataset=one_of(GRAPH.ids),
    # A mistake in `starts` should stop the run before anything is loaded.
    priority: 1
    conda:
        TOOLS
    resources:
        mem_mb=needs(GRAPH, "own_mb"),
        runtime=needs(GRAPH, "own_minutes"),
    params:
        order=by_job(GRAPH.oracle_order),
        code=code_fingerprint("gatebench.graph.workload.oracle"),
    script:
        "../scripts/graph_oracle.py"


rule graph_charts:
    input:
        RESULTS["graph"],
    output:
        directory("reports/charts"),
    log:
        "logs/report/charts.log",
    conda:
        TOOLS
    resources:
        mem_mb=1000,
        runtime=5,
    params:
        code=code_fingerprint("gatebench.report.chart_files"),
    script:
        "../scripts/graph_charts.py"
