"""Reads the sketches that `explain` prints (analyzer/findings/sketches/) into programs.

A program prints `LABEL before|after CHECKSUM` for each form of each sketch, from a fresh start.
"""

import itertools
import re
from dataclasses import dataclass

from support.paths import ROOT

FOLDER = ROOT / "analyzer/findings/sketches"
WORLDS = ROOT / "tests/gpu/sketches"
NUMBER = 4


@dataclass(frozen=True)
class Sketch:
    names: tuple
    language: str
    cases: tuple
    before: str
    after: str

    @property
    def label(self):
        return "+".join((self.names[-1], *self.cases))


def tags_of(line):
    return re.findall(r"@(!?)(\w+)", line.partition("  @")[1] + line.partition("  @")[2])


def form(lines, sign, cases, number):
    shown = [
        line[2:].partition("  @")[0]
        for line in lines
        if line[0] in (" ", sign) and all((tag in cases) != bool(no) for no, tag in tags_of(line))
    ]
    return "\n".join(shown).replace("{N}", str(number))


def sketches(language=None, number=NUMBER):
    """Each sketch in each combination of the cases that it mentions."""
    text = "".join(path.read_text() for path in sorted(FOLDER.glob("*.txt")))
    for part in re.split(r"^== ", text, flags=re.MULTILINE)[1:]:
        heading, *lines = filter(None, part.splitlines())
        names, *languages = heading.split()
        tags = sorted({tag for line in lines for _, tag in tags_of(line)})
        for count in range(len(tags) + 1):
            for cases, each in itertools.product(itertools.combinations(tags, count), languages):
                if language in (None, each):
                    forms = (form(lines, sign, cases, number) for sign in "-+")
                    yield Sketch(tuple(names.split(",")), each, cases, *forms)


def forms(language):
    return [(s.label, name, getattr(s, name)) for s in sketches(language) for name in FORMS]


FORMS = ("before", "after")


def c_program(language, world):
    """Each form is a function, as it is written but for its #include lines, which come first."""
    includes, functions, rows = {}, [], []
    for number, (label, name, code) in enumerate(forms(language)):
        includes |= dict.fromkeys(re.findall(r"^#include.*", code, flags=re.MULTILINE))
        body = re.sub(r"^#include.*", "", code, flags=re.MULTILINE)
        functions.append(f"static void form_{number}(void)\n{{\n{body}\n}}")
        rows.append(f'    run("{label} {name}", form_{number});')
    main = ["int main(void)\n{\n    set_up();", *rows, "}\n"]
    return "\n".join([*includes, f'#include "{WORLDS / world}"', *functions, *main])


def checksums(output):
    """By label: the checksums of its forms, or what went wrong."""
    found = {}
    for label, name, checksum in re.findall(r"^(\S+) (before|after) (.*)", output, re.MULTILINE):
        found.setdefault(label, {})[name] = checksum
    return found


def faults(language, output):
    """The sketches whose forms did not both run, to one checksum that some work went into."""
    found = checksums(output)
    idle = re.search(r"^idle (.*)", output, re.MULTILINE)[1]
    return {
        sketch.label: sums
        for sketch in sketches(language)
        for sums in [found.get(sketch.label, {})]
        if not (sums.get("before", "").isdigit() and idle != sums["before"] == sums.get("after"))
    }


if __name__ == "__main__":
    print(c_program("cuda", "world.cuh"))
