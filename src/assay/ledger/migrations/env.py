"""Alembic's entry point. `schema.upgrade` hands in a connection that holds the writers' lock."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table="assay_version")
context.run_migrations()
