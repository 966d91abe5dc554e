"""The command line. Each command imports what it needs, so that `--help` and `list` are quick."""

import argparse
import importlib
import io
import os
import pkgutil
import signal
import sys
from collections.abc import Sequence

from simstudy.errors import StudyError, unknown

Parser = argparse.ArgumentParser

EXAMPLES = """examples:
  simstudy run study=lasso_null
  simstudy run study=lasso_null replications=20000 alpha=0.1 seed=7 output=results/mine
  simstudy run scenario=heteroscedastic methods=[split,locally_weighted] scenario.n=100,400
"""
RUN_KEYS = """keys:
  study=NAME  scenario=NAME  methods=[A,B]    what to run; see `simstudy list`
  scenario.KEY=V  methods.NAME.KEY=V  KEY=V   parameters; V1,V2 or range(A,B,STEP) sweeps one
  alpha=0.05  seed=0  replications=1000       the level, the seed and the size
  precision=0.002                             stop each method once its coverage is this precise
  output=DIR  recompute=[NAME]                where results go; an existing run is resumed
  vouch=[NAME]                                keep results although the code has changed
  shard=3/20                                  one share of a job array; see `simstudy merge`
  independent_cells=true                      give each cell random numbers of its own
  workers=N  runner=dask  timeout=SECONDS     how it runs
  report=false                                skip figures, tables and report.html
"""
SEARCH_KEYS = """keys, beside those of `simstudy run`:
  'KEY=interval(A,B)'  'KEY=int(interval(A,B))'   a range to search; quote it for the shell
  budget=N                                        each method's replications, all stages together
  parameter=NAME                                  one of several named parameters
"""
WORST_KEYS = """\
  KEY=A,B,C                                       choices to search
  measure=NAME  direction=min|max|abs             by default, what each method guarantees

example:
  simstudy worst scenario=sparse_linear methods=[naive] 'scenario.strength=interval(0,8)'
"""
SOLVE_KEYS = """\
  KEY=A,B,C                                       a sweep, with a solution in each cell
  measure=coverage  target=0.94                   what is to be reached

example:
  simstudy solve scenario=positive_scores methods=[empirical_bound] target=0.94 \\
      'scenario.n=interval(5,500)'
"""
TABLE_KEYS = """keys:
  output=DIR                        where the report goes; by default a run's own folder
keys for a FILE of replications that were made elsewhere:
  by=n,rho                          the columns of the design
  alpha=0.05                        one less the level of its intervals
  truth=COLUMN  truth=0.5           the true value, or truth={age:0,dose:1.5}
  estimate=COLUMN  se=COLUMN        likewise method, parameter, replication, df, lower, upper
  delimiter=  decimal=  encoding=   how the file is read; likewise header, skip_rows, sheet
"""


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parse(sys.argv[1:] if argv is None else list(argv))
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Output that is piped on Windows has an encoding without Greek letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    # A scheduler's SIGTERM is handled like Ctrl-C: stop the workers and keep what is stored.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Arrow's own allocator holds on to freed memory, which then grows with the run.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    try:
        return pkgutil.resolve_name(f"simstudy.{arguments.function}")(arguments)
    except StudyError as error:
        print(f"simstudy: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("simstudy: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:
        # As with `| head`. Python would report the pipe again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141


def _parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "simstudy",
        description="Monte Carlo coverage studies.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = _add_commands(parser.add_subparsers(title="commands", metavar="COMMAND"))
    if words and words[0] in commands:
        # Options may stand between the key=value words, which only a command's own parser allows.
        return commands[words[0]].parse_intermixed_args(words[1:])
    if words and not words[0].startswith("-"):
        hint = unknown("command", words[0], commands)
        if "=" in words[0]:
            hint = StudyError(f"a command comes first, as in: simstudy run {words[0]}")
        parser.exit(2, f"simstudy: error: {hint}\n")
    if parser.parse_args(words).version:
        print("simstudy", importlib.import_module("importlib.metadata").version("simstudy"))
    else:
        parser.print_help()
    parser.exit()


def _add_commands(group: "argparse._SubParsersAction[Parser]") -> dict[str, Parser]:
    def add(name: str, summary: str, function: str, epilog: str = "") -> Parser:
        formatter = argparse.RawDescriptionHelpFormatter
        command = group.add_parser(
            name, help=summary, description=summary, epilog=epilog, formatter_class=formatter
        )
        command.set_defaults(function=function)
        return command

    run = add("run", "run a study, or resume one", "cli.run:command", f"{RUN_KEYS}\n{EXAMPLES}")
    run.add_argument(
        "-m", "--multirun", action="store_true", help="accepted; sweeps do not need it"
    )
    run.add_argument(
        "-c", "--cfg", nargs="?", const="job", choices=["job", "all"], help="print the config"
    )
    run.add_argument("--resolve", action="store_true", help="accepted; --cfg always resolves")
    run.add_argument("-n", "--dry-run", action="store_true", help="list cells, time and disk")
    about = "search ranges and choices for the point at which each method is worst"
    worst = add("worst", about, "cli.search:worst", SEARCH_KEYS + WORST_KEYS)
    about = "find the value of one key at which a measure reaches a target"
    solve = add("solve", about, "cli.search:solve", SEARCH_KEYS + SOLVE_KEYS)
    listing = add("list", "list studies, scenarios, methods and learners", "cli.listing:command")
    listing.add_argument("name", nargs="?", help="a group to list, or a name to describe in full")
    about = "write the figures, tables and report.html of a run, or of a table of replications"
    report = add("report", about, "cli.stored:report", TABLE_KEYS)
    check = add("check", "exit non-zero unless all verdicts are as expected", "cli.stored:check")
    replay = add("replay", "rerun one replication here, to debug it", "cli.stored:replay")
    replay.add_argument("--pdb", action="store_true", help="open the debugger on an error")
    reproduce = add(
        "reproduce",
        "run every study of both lectures and write one index page",
        "lectures.reproduce:command",
    )
    new = add("new", "write a small working project into a new folder", "cli.new:command")
    merge = add("merge", "join the shards of a job array into one run", "cli.run:merge_command")
    merge.add_argument("words", nargs="+", metavar="DIR|output=DIR|report=false")
    for command in (report, check, replay, new):
        command.add_argument("folder", metavar="DIR|FILE" if command in (report, check) else "DIR")
    for command in (run, worst, solve, replay, reproduce, report, check):
        command.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    for command in (run, worst, solve, listing, replay):
        command.add_argument(
            "-cd", "--config-dir", action="append", default=[], help="a folder like conf/"
        )
    return dict(group.choices)
