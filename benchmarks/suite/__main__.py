"""Tack's solutions alone, in one process, for profiling."""

import timeit

import click

from benchmarks import harness, suite
from benchmarks.suite.solutions import by_tack


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(suite.SUITE)), metavar="[NAMES]...")
@click.option("--repeat", "-r", type=click.IntRange(min=1), default=20, show_default=True)
def main(names: tuple[str, ...], repeat: int) -> None:
    """Print the best time of each benchmark in NAMES, or of all, and check its result."""
    for name in names or suite.SUITE:
        problem = suite.problem(name, suite.SUITE[name].size)
        trial = by_tack(*problem.inputs)
        trial.run()
        best = min(timeit.repeat(trial.run, number=1, repeat=repeat))
        harness.check(trial.rerun(), problem.answer(), problem.tolerance, problem.outliers)
        click.echo(f"{name:20}{1000 * best:8.2f} ms")


if __name__ == "__main__":
    main()
