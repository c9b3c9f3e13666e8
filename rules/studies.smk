# Like the graph suite's other timed jobs, these take every core, so they run alone.
rule graph_duel:
    input:
        lambda wildcards: GRAPH.gated_inputs(wildcards.dataset, *GRAPH.sides(wildcards.duel)),
    output:
        graph_files.DUEL,
        graph_files.DUEL.replace(".json", ".parquet"),
    log:
        "logs/graph/{dataset}/{duel}.duel.log",
    wildcard_constraints:
        duel=one_of(GRAPH.duels),
    conda:
        TOOLS
    threads: workflow.cores
    resources:
        mem_mb=needs("engine_mb"),
        runtime=needs("duel_minutes"),
    params:
        order=lambda wildcards: GRAPH.duel_order(**wildcards),
        code=lambda wildcards: GRAPH.code("studies.duel", *GRAPH.sides(wildcards.duel)),
    script:
        "../scripts/graph_duel.py"


rule graph_clients:
    input:
        lambda wildcards: GRAPH.gated_inputs(wildcards.dataset, wildcards.system),
    output:
        graph_files.CLIENTS,
        graph_files.CLIENTS.replace(".json", ".parquet"),
    log:
        "logs/graph/{dataset}/{system}.clients.log",
    conda:
        TOOLS
    threads: workflow.cores
    resources:
        mem_mb=needs("engine_mb"),
        runtime=needs("clients_minutes"),
    params:
        order=lambda wildcards: GRAPH.clients_order(**wildcards),
        code=lambda wildcards: GRAPH.code("studies.clients", wildcards.system),
    script:
        "../scripts/graph_clients.py"


rule graph_recovery:
    input:
        lambda wildcards: GRAPH.gated_inputs(wildcards.dataset, wildcards.system),
    output:
        graph_files.RECOVERY,
    log:
        "logs/graph/{dataset}/{system}.recovery.log",
    # Last, so that no other figure is taken on a store that has been through a crash.
    priority: -1
    conda:
        TOOLS
    threads: workflow.cores
    resources:
        mem_mb=needs("engine_mb"),
        runtime=needs("load_minutes"),
    params:
        order=lambda wildcards: GRAPH.recovery_order(**wildcards),
        code=lambda wildcards: GRAPH.code("studies.recovery", wildcards.system),
    script:
        "../scripts/graph_recovery.py"
