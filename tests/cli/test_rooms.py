"""The layout of the code, as docs/development.md describes it."""

import re
import unittest

from support import ROOT

# A room includes only itself and the rooms of earlier rows.
ROWS = [
    ["base"],
    ["runtime"],
    ["dsl"],
    ["engine", "search", "corpus"],
    ["app/jobs"],
    ["app/tuning", "app/publish"],
    ["app/cli"],
]
ROW_OF = {room: row for row, rooms in enumerate(ROWS) for room in rooms}


def room_of(path):
    return next((room for room in ROW_OF if path.is_relative_to(ROOT / room)), None)


def sources():
    for folder in {room.partition("/")[0] for room in ROW_OF}:
        for path in (ROOT / folder).rglob("*"):
            if path.suffix in (".cpp", ".hpp", ".h"):
                yield path, path.read_text()


def includes(path, text):
    for name in re.findall(r'^\s*#\s*include "(.*)"', text, re.MULTILINE):
        yield (path.parent / name if (path.parent / name).exists() else ROOT / name).resolve()


class Rooms(unittest.TestCase):
    def test_includes_go_one_way(self):
        crossings = 0
        for path, text in sources():
            own = room_of(path)
            self.assertIsNotNone(own, f"{path} is in no room")
            for other in set(map(room_of, includes(path, text))) - {own}:
                crossings += 1
                self.assertLess(ROW_OF.get(other, len(ROWS)), ROW_OF[own], f"{path} includes {other}")
        self.assertGreater(crossings, 100)

    def test_the_launcher_needs_nothing_else_of_the_project(self):
        folder = ROOT / "runtime/launcher"
        for path in folder.iterdir():
            self.assertLessEqual({other.parent for other in includes(path, path.read_text())}, {folder})

    def test_signals_and_the_terminal_belong_to_the_command_line(self):
        effects = re.compile(r"sigaction|isatty|\bstd(out|err)\b|std::c(out|err)|fmt::print|of_this_program")
        users = {path for path, text in sources() if effects.search(text) and room_of(path) != "app/cli"}
        self.assertEqual(users, {ROOT / "engine/worker_main.cpp", ROOT / "base/installation.hpp"})
