"""The page and the merged results, from a folder of kept results as it is at this moment."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Lock

from gatebench.core.errors import one_line
from gatebench.measure.history.archive import kept_files, kept_folders, read_kept
from gatebench.measure.history.merge import as_document
from gatebench.report import graph, queries
from gatebench.report.markdown import build_views
from gatebench.report.measured.descriptions import KINDS
from gatebench.report.page.document import render_page
from gatebench.report.page.lineage import merged_records


class Live:
    """An answer is computed again only if a file has changed since it was last asked for."""

    def __init__(self, folder: Path, other_suites: Mapping[str, Sequence[str]]) -> None:
        """`other_suites` are result files by suite. A suite is shown once all of its exist."""
        self._folder, self._other_suites = folder, other_suites
        self._answers: dict[str, tuple[object, bytes]] = {}
        self._lock = Lock()

    def page(self) -> bytes:
        return self._fresh(self._page)

    def document(self) -> bytes:
        return self._fresh(self._document)

    def _fresh(self, compute: Callable[[], bytes]) -> bytes:
        with self._lock:
            stamps, name = self._stamps(), compute.__name__
            if name not in self._answers or self._answers[name][0] != stamps:
                self._answers[name] = stamps, compute()
            return self._answers[name][1]

    def _stamps(self) -> list[tuple[Path, int, int, int]]:
        others = [Path(file) for files in self._other_suites.values() for file in files]
        stamps = []
        folders = kept_folders(self._folder, *KINDS)
        kept = [
            file for each in folders for file in kept_files(each) + kept_files(each / "samples")
        ]
        for file in kept + others:
            with suppress(OSError):
                found = file.stat()
                stamps.append((file, found.st_size, found.st_mtime_ns, found.st_ctime_ns))
        return stamps

    def _document(self) -> bytes:
        kept = read_kept(self._folder, *KINDS)
        workloads = as_document(kept.of_suite("queries"))["datasets"]
        return json.dumps(as_document(kept.of_suite("graph")) | {"workloads": workloads}).encode()

    def _page(self) -> bytes:
        kept, records = read_kept(self._folder, *KINDS), {}
        views: dict[str, object] = {}
        for suite, view_of in (("queries", queries.view_of), ("graph", graph.view_of)):
            view, records[suite] = merged_records(kept.of_suite(suite), view_of)
            views |= {suite: view} if view.datasets else {}
        notices = [] if views else [f"{self._folder} holds no graph result yet, nor a workload's."]
        for suite, files in self._other_suites.items():
            if all(Path(file).exists() for file in files):
                try:
                    views |= build_views({suite: files})
                except (OSError, ValueError, KeyError) as error:
                    notices.append(f"The {suite} results are left out: {one_line(error)}")
        return render_page(views, records, notices)
