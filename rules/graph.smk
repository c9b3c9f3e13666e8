from gatebench.graph import paths as graph_files
from gatebench.graph.plan import GraphPlan

GRAPH = checked(GraphPlan, CONFIG.graph, CONFIG.seed)
if "graph" in CONFIG.suites:
    checked(GRAPH.check_runnable)

RESULTS["graph"] = expand(graph_files.RESULT, dataset=GRAPH.datasets)
ILLUSTRATIONS["graph"] = ["reports/charts"]


wildcard_constraints:
    dataset=one_of(GRAPH.datasets),
    system=one_of(GRAPH.systems),


rule graph_fixture:
    input:
        lambda wildcards: GRAPH.source_files(**wildcards),
    output:
        record=graph_files.FIXTURE,
        nodes="results/graph/{dataset}/fixture/nodes.parquet",
        edges="results/graph/{dataset}/fixture/edges.parquet",
    log:
        "logs/graph/{dataset}/fixture.log",
    conda:
        TOOLS
    resources:
        mem_mb=needs("own_mb"),
        runtime=needs("own_minutes"),
    params:
        order=lambda wildcards: GRAPH.fixture_order(**wildcards),
        code=code_fingerprint("gatebench.graph.fixture"),
    script:
        "../scripts/graph_fixture.py"


rule graph_oracle:
    input:
        **rules.graph_fixture.output,
    output:
        graph_files.ORACLE,
    log:
        "logs/graph/{dataset}/oracle.log",
    # A mistake in `starts` should stop the run before anything is loaded.
    priority: 1
    conda:
        TOOLS
    resources:
        mem_mb=needs("own_mb"),
        runtime=needs("own_minutes"),
    params:
        order=lambda wildcards: GRAPH.oracle_order(**wildcards),
        code=code_fingerprint("gatebench.graph.oracle"),
    script:
        "../scripts/graph_oracle.py"


# The next three are timed, or have a timeout to meet. They take every core, so they run alone.
rule graph_load:
    input:
        **rules.graph_fixture.output,
    output:
        receipt=graph_files.LOAD,
        store=directory(graph_files.STORE),
    log:
        "logs/graph/{dataset}/{system}.load.log",
    conda:
        TOOLS
    threads: workflow.cores
    resources:
        mem_mb=needs("engine_mb"),
        runtime=needs("load_minutes"),
    params:
        order=lambda wildcards: GRAPH.load_order(**wildcards),
        code=lambda wildcards: GRAPH.code("loading", wildcards.system),
    script:
        "../scripts/graph_load.py"


rule graph_gate:
    input:
        unpack(lambda wildcards: GRAPH.store_inputs(**wildcards)),
        **rules.graph_fixture.output,
        oracle=graph_files.ORACLE,
    output:
        receipt=graph_files.GATE,
    log:
        "logs/graph/{dataset}/{system}.gate.log",
    conda:
        TOOLS
    threads: workflow.cores
    resources:
        mem_mb=needs("engine_mb"),
        runtime=needs("gate_minutes"),
    params:
        order=lambda wildcards: GRAPH.gate_order(**wildcards),
        code=lambda wildcards: GRAPH.code("gate", wildcards.system),
    script:
        "../scripts/graph_gate.py"


rule graph_measure:
    input:
        unpack(lambda wildcards: GRAPH.store_inputs(**wildcards)),
        **rules.graph_fixture.output,
        oracle=graph_files.ORACLE,
        gate=graph_files.GATE,
    output:
        receipt=graph_files.MEASURE,
        samples=graph_files.MEASURE.replace(".json", ".parquet"),
    log:
        "logs/graph/{dataset}/{system}.measure.log",
    conda:
        TOOLS
    threads: workflow.cores
    resources:
        mem_mb=needs("engine_mb"),
        runtime=needs("measure_minutes"),
    params:
        order=lambda wildcards: GRAPH.measure_order(**wildcards),
        code=lambda wildcards: GRAPH.code("measure", wildcards.system),
    script:
        "../scripts/graph_measure.py"


# The kept copy in results/bench is no declared output, or a rerun would delete it.
rule graph_result:
    input:
        lambda wildcards: GRAPH.result_inputs(**wildcards),
        graph_files.FIXTURE,
        graph_files.ORACLE,
    output:
        graph_files.RESULT,
    log:
        "logs/graph/{dataset}/result.log",
    conda:
        TOOLS
    resources:
        mem_mb=needs("own_mb"),
        runtime=5,
    params:
        order=lambda wildcards: GRAPH.result_order(**wildcards),
        kept=graph_files.KEPT,
        code=code_fingerprint("gatebench.graph.result"),
    script:
        "../scripts/graph_result.py"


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
