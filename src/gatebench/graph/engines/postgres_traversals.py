"""More ways to traverse plain PostgreSQL tables."""

from gatebench.graph.engines.postgres import OnPostgres
from gatebench.graph.engines.sql import RECURSIVE_UNION, recursion_and_joins

# Edges have no key, so a row's address tells parallel ones apart.
_TRAILS = """\
WITH RECURSIVE trails(id, used) AS (
    SELECT dst, ARRAY[ctid] FROM edges WHERE src = {start}
  UNION ALL
    SELECT edges.dst, trails.used || edges.ctid
    FROM trails JOIN edges ON edges.src = trails.id
    WHERE cardinality(trails.used) < {hops} AND edges.ctid <> ALL (trails.used)
)
SELECT DISTINCT id FROM trails"""

# `seen` is indexed by node id, and grows on demand. A generic plan spares planning at each level.
_BREADTH_FIRST = """\
CREATE FUNCTION pg_temp.breadth_first(start bigint, hops int) RETURNS SETOF bigint
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    seen boolean[] := '[0:0]={NULL}';
    frontier bigint[] := ARRAY[start];
    fresh bigint[];
    node bigint;
BEGIN
    FOR depth IN 1..hops LOOP
        fresh := '{}';
        FOR node IN SELECT DISTINCT dst FROM edges WHERE src = ANY (frontier) LOOP
            IF seen[node] IS NULL THEN
                seen[node] := true;
                fresh := array_append(fresh, node);
                RETURN NEXT node;
            END IF;
        END LOOP;
        EXIT WHEN cardinality(fresh) = 0;
        frontier := fresh;
    END LOOP;
END $$"""
_VISITED_SET = "SELECT id FROM pg_temp.breadth_first({start}, {hops}) AS id"


class Trails(OnPostgres):
    """Lists every path that repeats no edge, as a Cypher pattern is defined to."""

    def traversal(self, hops: int) -> str:
        return _TRAILS


class BreadthFirst(OnPostgres):
    """Visits each node once."""

    def prepare(self) -> str | None:
        with self.without_timeout():
            self.db.execute(_BREADTH_FIRST)
        return "defining the PL/pgSQL function"

    def traversal(self, hops: int) -> str:
        return _VISITED_SET


class AnyWording(BreadthFirst):
    """PostgreSQL at its best: each query is timed in the fastest of three wordings."""

    def traversal(self, hops: int) -> str:
        return RECURSIVE_UNION

    def traversals(self, hops: int) -> dict[str, str]:
        # An array makes each hop one ordered pass over the index, whatever the planner estimates.
        return recursion_and_joins(hops, "= ANY (ARRAY({}))") | {"visited set": _VISITED_SET}
