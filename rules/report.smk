rule report:
    input:
        report_inputs,
    output:
        "reports/{report}.md",
    log:
        "logs/report/{report}.log",
    wildcard_constraints:
        report="full|graph|commands|agent",
    conda:
        TOOLS
    resources:
        mem_mb=1000,
        runtime=5,
    params:
        results=report_results,
        code=report_code,
        templates=files_fingerprint(PACKAGE / "report" / "templates", "*.md.j2"),
    script:
        "../scripts/report.py"
