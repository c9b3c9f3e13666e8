"""Servers written in Java: their jars from Maven Central, and a JVM to run them.

`envs/<name>.pom.xml` pins what a server needs, and its jars go to `<cache>/<name>/lib`.
"""

import os
import re
import shutil
import subprocess
from dataclasses import replace
from functools import cache
from pathlib import Path

from filelock import FileLock

from gatebench.config.base import Settings
from gatebench.core.workflow import workflow_file
from gatebench.servers.base import Installation, Unavailable, cache_folder, setting_text

_COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"


def install_jars(name: str) -> Path:
    """Resolve `envs/<name>.pom.xml`, unless that was done already. Returns the jars' `home`."""
    pom = workflow_file(f"envs/{name}.pom.xml")
    home = cache_folder() / name
    home.mkdir(parents=True, exist_ok=True)
    resolved, jars, unfinished = home / "pom.xml", home / "lib", home / "lib.partial"
    with FileLock(home / "install.lock"):
        if jars.is_dir() and resolved.exists() and resolved.read_bytes() == pom.read_bytes():
            return home
        maven = shutil.which("mvn")
        if maven is None:
            raise Unavailable("this needs Maven (`mvn`) on PATH. Install your system's maven.")
        shutil.rmtree(unfinished, ignore_errors=True)
        command = [maven, "--batch-mode", "--quiet", "--file", str(pom), _COPY_JARS]
        command += ["-DincludeScope=runtime", f"-DoutputDirectory={unfinished}"]
        if subprocess.run(command).returncode:
            raise Unavailable(f"Maven could not resolve {pom}; see its message")
        shutil.rmtree(jars, ignore_errors=True)
        unfinished.rename(jars)
        shutil.copyfile(pom, resolved)
    return home


def find_jars(name: str, title: str, artifact: str, path: str | None) -> Installation:
    """The jars in `path`/lib, or else in the cache. `artifact`'s jar gives the version."""
    home = Path(path).expanduser().absolute() if path else cache_folder() / name
    jars = sorted(home.glob("lib/*.jar"))
    for jar in jars:
        if version := re.fullmatch(rf"{re.escape(artifact)}-(\d.*)\.jar", jar.name):
            return Installation(home, f"{title} {version[1]}", files=tuple(jars))
    where = f"at {path}" if path else "on this machine"
    raise Unavailable(
        f"no {title} {where}. Run `gatebench install {name}`, or use `server: external`."
    )


def with_java(installation: Installation, java: Path) -> Installation:
    """Counting the JVM among its files. The `java` program itself is only a launcher."""
    program = java.resolve()
    home = program.parents[1]
    parts = (program, *home.glob("release"), *sorted(home.glob("lib/server/libjvm.*")))
    return replace(installation, files=installation.files + parts)


def class_path(home: Path) -> str:
    return str(home / "lib" / "*")


def properties_text(settings: Settings) -> str:
    """Escaped, since a backslash or a line break in a value must not act as one."""
    return "".join(
        f"{name}={setting_text(value).encode('unicode_escape').decode()}\n"
        for name, value in settings.items()
    )


def find_java(least: int, title: str) -> Path:
    """The JVM of JAVA_HOME or PATH, whichever first has at least this major version."""
    named = os.environ.get("JAVA_HOME")
    for candidate in (named and shutil.which(Path(named, "bin", "java")), shutil.which("java")):
        if candidate and _major_version(Path(candidate).resolve()) >= least:
            return Path(candidate)
    raise Unavailable(
        f"cannot run {title}: this needs Java {least} or later. Put it on PATH, or set JAVA_HOME."
    )


@cache
def _major_version(java: Path) -> int:
    # Starting a JVM to ask would slow down every reading of the Snakefile.
    release = java.parents[1] / "release"
    if release.is_file():
        said = release.read_text(errors="replace")
    else:
        said = subprocess.run([java, "-version"], capture_output=True, text=True).stderr
    stated = re.search(r'(?:JAVA_VERSION=|version )"(?:1\.)?(\d+)', said)
    return int(stated[1]) if stated else 0
