"""The tables, in a schema of their own. The format version is the number of migrations applied."""

from palace_core import StoreError
from palace_providers.stores.postgres.session import Session

SCHEMA = "palace"
VERSION = "SELECT version FROM format"

# Append only: a released entry never changes. Times are microseconds since 1970 in UTC.
# A B-tree refuses an entry over 2.7 kB and a name may be longer, so names are indexed by SP-GiST
# or by their first 500 characters.
MIGRATIONS: list[tuple[str, ...]] = [
    (
        "CREATE TABLE format (version integer PRIMARY KEY)",
        "INSERT INTO format VALUES (0)",
        'CREATE DOMAIN string AS text COLLATE "C"',
        """CREATE TABLE scopes (
            id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, path string,
            EXCLUDE USING spgist (path WITH =)
        )""",
        """CREATE TABLE memories (
            serial bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, id string NOT NULL UNIQUE,
            identity bytea, scope bigint NOT NULL, kind string NOT NULL, key string,
            tier string NOT NULL, at bigint NOT NULL, recorded_at bigint NOT NULL,
            actor string NOT NULL, importance double precision NOT NULL,
            searchable boolean NOT NULL,
            state string, standing string, revision bigint, lines string, superseded_by string,
            valid_until bigint, superseded_at bigint, conflicts_with string, pinned boolean,
            speaker string, session string, position bigint, source string, external_id string,
            supersedes string, flags string, tags string, headings string, derived_from string,
            data string, text string NOT NULL
        )""",
        # The planner's statistics would keep samples of these.
        """ALTER TABLE memories ALTER text SET STATISTICS 0, ALTER data SET STATISTICS 0,
            ALTER headings SET STATISTICS 0, ALTER tags SET STATISTICS 0,
            ALTER external_id SET STATISTICS 0""",
        "CREATE INDEX by_identity ON memories (identity) WHERE identity IS NOT NULL",
        """CREATE INDEX by_key ON memories (left(key, 500), scope, revision DESC NULLS LAST)
            WHERE key IS NOT NULL""",
        """CREATE INDEX by_session
            ON memories (left(session, 500), scope, position DESC NULLS LAST)
            WHERE session IS NOT NULL""",
        "CREATE INDEX by_source ON memories USING spgist (source) WHERE source IS NOT NULL",
        "CREATE INDEX by_scope ON memories (scope, at)",
        "CREATE INDEX by_kind ON memories USING spgist (kind)",
        "CREATE INDEX by_importance ON memories (importance, at) WHERE importance > 0.5",
        "CREATE INDEX by_time ON memories (at)",
        "CREATE TABLE tags (tag string NOT NULL, serial bigint NOT NULL)",
        "CREATE INDEX by_tag ON tags USING spgist (tag)",
        "CREATE INDEX by_tagged ON tags (serial)",
        "CREATE TABLE derivations (origin string, serial bigint, PRIMARY KEY (origin, serial))",
        """CREATE TABLE events (
            seq bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, id string NOT NULL UNIQUE,
            type string NOT NULL, subject string NOT NULL, serial bigint NOT NULL, scope bigint,
            actor string NOT NULL, at bigint NOT NULL, changes string NOT NULL
        )""",
        "CREATE INDEX by_subject ON events (serial)",
        """CREATE TABLE vectors (
            model string, serial bigint, passages bytea NOT NULL, PRIMARY KEY (serial, model)
        )""",
        "ALTER TABLE vectors ALTER passages SET STATISTICS 0",
        """CREATE TABLE marks (
            name string NOT NULL, value string NOT NULL, EXCLUDE USING spgist (name WITH =)
        )""",
        "ALTER TABLE marks ALTER value SET STATISTICS 0",
    ),
    # From here on, events may commit out of order, which an earlier release's nodes would miss.
    ("CREATE INDEX by_successor ON memories (superseded_by) WHERE superseded_by IS NOT NULL",),
]


def version_of(session: Session, location: str) -> int:
    """The format version. Raises, having changed nothing, if Palace may not use the database."""
    encoding = session.connection.info.parameter_status("server_encoding")
    if encoding != "UTF8":
        raise StoreError(f"{location} is in {encoding}. Create a database with ENCODING 'UTF8'.")
    tables = _tables(session)
    if tables and not {"format", "memories"} <= tables:
        raise StoreError(
            f"The schema {SCHEMA} in {location} is another program's. Give Palace another database."
        )
    if tables and not session.execute("SELECT has_schema_privilege(?, 'USAGE')", [SCHEMA])[0][0]:
        raise StoreError(f"The schema {SCHEMA} in {location} is another role's. Connect as that.")
    return known(session.execute(VERSION)[0][0], location) if tables else 0


def known(version: int, location: str) -> int:
    if version > len(MIGRATIONS):
        raise StoreError(
            f"{location} has format {version}, which is newer than the {len(MIGRATIONS)} that "
            "this Palace reads. Upgrade Palace. The store was not changed."
        )
    return version


def migrate(session: Session, location: str) -> None:
    """Bring the database up to date. Call it inside a transaction."""
    version = version_of(session, location)
    # IF NOT EXISTS would need the right to create one, even where it was made beforehand.
    if not session.execute("SELECT 1 FROM pg_namespace WHERE nspname = ?", [SCHEMA]):
        session.script(f"CREATE SCHEMA {SCHEMA}")
    for statements in MIGRATIONS[version:]:
        session.script(*statements)
    session.execute("UPDATE format SET version = ?", [len(MIGRATIONS)])


def _tables(session: Session) -> set[str]:
    sql = "SELECT tablename FROM pg_tables WHERE schemaname = ?"
    return {name for (name,) in session.execute(sql, [SCHEMA])}
