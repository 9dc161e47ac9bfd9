"""The first format."""

from alembic import op
from sqlalchemy import BigInteger, Column, Integer, LargeBinary, Text, text

revision = "1"
down_revision = None

# SQLite keeps rows in the order of their key only if its type is spelled INTEGER.
Index = BigInteger().with_variant(Integer(), "sqlite")


def upgrade() -> None:
    op.create_table("assay_log", Column("verifier_key", Text, nullable=False))
    op.create_table(
        "assay_entries",
        Column("entry", Index, primary_key=True, autoincrement=False),
        Column("kind", Text, nullable=False),
        Column("time", Text, nullable=False),
        Column("parent", Index),
        Column("erased_by", Index),
        Column("hashes", LargeBinary, nullable=False),
        Column("leaf", LargeBinary, nullable=False),
        Column("salt", LargeBinary),
        Column("content", LargeBinary),
    )
    op.create_index("assay_entries_by_kind", "assay_entries", ["kind", "entry"])
    op.create_index("assay_entries_by_time", "assay_entries", ["time"])
    child = text("parent IS NOT NULL")
    op.create_index("assay_entries_by_parent", "assay_entries", ["parent"], sqlite_where=child, postgresql_where=child)
    op.create_table(
        "assay_parts", Column("digest", LargeBinary, primary_key=True), Column("body", LargeBinary, nullable=False)
    )
    op.create_table(
        "assay_terms",
        Column("entry", Index, primary_key=True),
        Column("term", LargeBinary, primary_key=True),
        sqlite_with_rowid=False,
    )
    op.create_index("assay_terms_by_term", "assay_terms", ["term", "entry"])
    op.create_table(
        "assay_checkpoints",
        Column("size", Index, primary_key=True, autoincrement=False),
        Column("note", LargeBinary, nullable=False),
    )
