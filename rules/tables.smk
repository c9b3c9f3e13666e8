from gatebench.tables import names as table_names
from gatebench.tables.plan import Fixture, engine_identity, load_generation

# A suite adds a snapshot by entering its fixture here under the snapshot's name, and then asks
# for `loaded_snapshot(name)`. Only "basic" gives several snapshots: basic-1 to basic-6.
TABLE_FIXTURES = {
    table_names.BASIC: Fixture(
        "gatebench.tables.basic:basic_fixture",
        {"seed": CONFIG.seed, "devices": CONFIG.tables.devices, "points": CONFIG.tables.points},
    ),
}


rule tables_fixture:
    input:
        lambda wildcards: ancient(list(TABLE_FIXTURES[wildcards.fixture].files)),
    output:
        directory("results/tables/fixtures/{fixture}"),
    log:
        "logs/tables/fixture/{fixture}.log",
    wildcard_constraints:
        fixture="[^/]+",
    conda:
        TOOLS
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        builder=lambda wildcards: TABLE_FIXTURES[wildcards.fixture].builder,
        arguments=lambda wildcards: dict(TABLE_FIXTURES[wildcards.fixture].arguments),
        contents=lambda wildcards: TABLE_FIXTURES[wildcards.fixture].contents(),
        code=lambda wildcards: TABLE_FIXTURES[wildcards.fixture].code(),
    script:
        "../scripts/tables_fixture.py"


rule tables_snapshot:
    input:
        lambda wildcards: str(
            table_names.fixture_folder(table_names.fixture_of(wildcards.snapshot))
        ),
    output:
        directory("results/tables/snapshots/{snapshot}"),
    log:
        "logs/tables/snapshot/{snapshot}.log",
    wildcard_constraints:
        snapshot="[^/]+",
    conda:
        TOOLS
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        code=lambda wildcards: code_fingerprint("gatebench.tables.fixtures"),
    script:
        "../scripts/tables_snapshot.py"


rule tables_load:
    input:
        "results/tables/snapshots/{snapshot}",
    output:
        directory("results/tables/loads/{snapshot}"),
    log:
        "logs/tables/load/{snapshot}.log",
    wildcard_constraints:
        snapshot="[^/]+",
    conda:
        TOOLS
    resources:
        mem_mb=4000,
        runtime=30,
    params:
        choice=lambda wildcards: CONFIG.tables.backend_choice(),
        engine=lambda wildcards: tables_engine(),
        generation=lambda wildcards: tables_generation(wildcards.snapshot),
        code=lambda wildcards: code_fingerprint("gatebench.tables.loading"),
    script:
        "../scripts/tables_load.py"
