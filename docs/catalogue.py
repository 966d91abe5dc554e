"""Write catalogue.md from the registry: `python docs/catalogue.py`."""

from pathlib import Path

from simstudy.config.binding import parameters_of
from simstudy.config.catalogue import Catalogue

SECTIONS = {
    "study": "Studies",
    "scenario": "Scenarios",
    "methods": "Methods",
    "learner": "Learners",
}
PAGE = Path(__file__).with_name("catalogue.md")
INTRODUCTION = """\
These are the built-in names that a study can use, with their parameters and defaults. The method
of a study may have other defaults than the function of the same name for one data set.
`simstudy list NAME` prints one entry."""


def entry(catalogue: Catalogue, group: str, name: str) -> str:
    about = catalogue.about(group, name)
    facts = {
        key.capitalize(): about.get(key, "").replace("<", "\\<").replace("*", "\\*")
        for key in ("summary", "guarantee", "assumptions", "source")
    }
    facts["Parameters"] = ", ".join(f"`{each}`" for each in parameters_of(catalogue, group, name))
    headline = f"- **`{name}`**: {facts.pop('Summary')}"
    return "\n".join([headline, *(f"  - {key}: {text}" for key, text in facts.items() if text)])


def page() -> str:
    catalogue = Catalogue(Catalogue.find().folders[-1:])
    parts = ["# Catalogue", INTRODUCTION]
    for group, heading in SECTIONS.items():
        entries = (entry(catalogue, group, name) for name in catalogue.files(group))
        parts += [f"## {heading}", "\n".join(entries)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
