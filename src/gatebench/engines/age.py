"""Apache AGE's part of a connection to PostgreSQL."""

from gatebench.engines.postgres import PostgresAdapter
from gatebench.engines.reading import functions_called
from gatebench.engines.tokens import tokens_of

_IS_INDEXED = """\
SELECT EXISTS (
    SELECT FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
    WHERE indrelid = $1::text::regclass AND attname = $2
)"""


class AgeAdapter(PostgresAdapter):
    def _load_library(self) -> int | None:
        """Returns the oid of agtype, or None if the extension is not created yet."""
        oid: int | None = self.value("SELECT to_regtype('ag_catalog.agtype')::oid")
        if oid:
            # Any of its functions loads the library, which LOAD does only for a superuser.
            self.db.execute("SELECT '1'::ag_catalog.agtype")
        return oid

    def _index_once(self, relation: str, column: str, *, unique: bool = False) -> None:
        """From 1.7.0, AGE itself indexes a vertex's id and both ends of an edge."""
        if not self.value(_IS_INDEXED, relation, column):
            self.db.execute(f"CREATE {'UNIQUE ' * unique}INDEX ON {relation} ({column})")

    def _functions_called(self, statement: str) -> set[str]:
        inner = tokens_of("\n".join(cypher_within(statement)), "cypher")
        return super()._functions_called(statement) | functions_called(inner)


def cypher_within(sql: str) -> list[str]:
    """The text of each call of cypher(), which AGE takes only between dollar quotes."""
    tokens, texts = tokens_of(sql, "sql"), []
    for call, text in zip(tokens, tokens[4:], strict=False):
        if call.code == "CYPHER" and text.kind == "string" and text.text.startswith("$"):
            tag_length = text.text.index("$", 1) + 1
            texts.append(text.text[tag_length:-tag_length])
    return texts
