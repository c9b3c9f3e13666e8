from snakemake.utils import min_version

min_version("9.27")


configfile: "config/config.yaml"


include: "rules/common.smk"
include: "rules/graph.smk"
include: "rules/studies.smk"
include: "rules/regression.smk"
include: "rules/tables.smk"
include: "rules/commands.smk"
include: "rules/agent.smk"
include: "rules/report.smk"


rule all:
    default_target: True
    input:
        "reports/full.md",
        "reports/index.html",
        expand("reports/{suite}.md", suite=CONFIG.suites),
