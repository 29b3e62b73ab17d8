"""Adapts Django's test runner, and watches what Django keeps from one test to the next: databases, caches and signals."""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

from revalidate_importlib_bootstrap import Account
from revalidate_session import memory

CHANGES_NO_ROWS = ("SELECT", "SAVEPOINT", "RELEASE", "ROLLBACK", "BEGIN", "COMMIT", "PRAGMA", "SET", "SHOW", "EXPLAIN")


class Django:
    def __init__(self, listing_of: Callable[[object], Any]) -> None:
        runner = sys.modules["django.test.runner"].DiscoverRunner
        runner.parallel = property(lambda _self: 0, lambda _self, _count: None)  # workers would run their tests unseen
        # committed has the statements since the last test that no rollback undoes, and emptied the databases that are known to be empty.
        self.committed: dict[str, list[object]] = {}
        self.emptied: set[str] = set()
        memory.add(import_module("django.core.cache.backends.locmem")._caches, ("", "Django's cache"), "", 2)
        signals = import_module("django.db.models.signals")
        for name, signal in vars(signals).items():
            if isinstance(signal, signals.ModelSignal):
                memory.add(signal, ("", f"the receivers of {name}"), "", 1)

        real_get_databases = runner.get_databases

        def get_databases(this: Any, suite: object) -> object:
            """Ends the process before any database is made, if no test is to run."""
            listing = listing_of(suite)
            if listing.wanted:
                return real_get_databases(this, suite)
            # The list must rest on all that a run loads, since an edit that keeps one of those modules from loading may leave every test fresh.
            import_module("django.db.migrations.loader").MigrationLoader(None, ignore_no_migrations=True)
            this.run_checks([])
            listing.report()
            gc.freeze()  # or Python would search all of Django for garbage as it exits
            sys.exit(0)

        runner.get_databases = get_databases

    def begin_tests(self) -> None:
        for connection in import_module("django.db").connections.all():
            connection.execute_wrappers.insert(0, self.execute)

    def execute(self, real: Any, sql: object, parameters: object, many: bool, context: dict[str, Any]) -> object:
        connection = context["connection"]
        if not any(getattr(block, "_from_testcase", False) for block in getattr(connection, "atomic_blocks", ())):
            if not str(sql).lstrip("( \n").upper().startswith(CHANGES_NO_ROWS):
                self.committed.setdefault(connection.alias, []).append((str(sql), parameters))
        return real(sql, parameters, many, context)

    def writes_of(self, cls: type, test: Account) -> list[dict[str, Any]]:
        """Returns how a test left the databases. A TransactionTestCase empties them, even of what migrations put there, so only the first matters."""
        cases, writes = sys.modules["django.test.testcases"], []
        empties = issubclass(cls, cases.TransactionTestCase) and not issubclass(cls, cases.TestCase)
        while self.committed:
            alias, statements = self.committed.popitem()
            if not (empties and alias in self.emptied):
                value = 1 if empties else sum(map(memory.values.digest, statements)) % (1 << 52)
                writes.append({"slots": [("", f"the database {alias}")], "who": [test.number], "via": alias, "key": 1, "value": value})
            (self.emptied.add if empties else self.emptied.discard)(alias)
        return writes
