include: "rules/pipeline.smk"


rule all:
    default_target: True
    input:
        REPORTS,
