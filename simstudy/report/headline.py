"""Which measures lead a table."""

from simstudy.analysis.study import Analysis

ESTIMATION = ["bias", "empirical_se", "model_se", "mse"]


def headline_measures(results: Analysis) -> list[str]:
    """Summary columns: those that suit the answers, and any that the study's own figures plot."""
    summary, figures = results.summary, results.manifest.figures
    present = [name for name, column in summary.items() if column.notna().any()]
    guarantees = summary["guarantee"].dropna().unique() if "guarantee" in present else []
    own = [str(entry.get("measure")) for entry in figures if entry.get("plot") == "measure"]
    # One-sided bounds are all infinitely long, so the study's own measure takes their place.
    has_lengths = (summary["infinite_share"] < 1).any() or not set(own) & set(present)
    names = ["coverage", *(text.partition(" ")[2] for text in guarantees)]
    names += ["length_median"] if has_lengths else []
    names += ["fdr", "power"] if "fdr" in present else []
    names += ESTIMATION if "coverage" not in present else []
    names += own
    names += ["infinite_share"] if has_lengths and (summary["infinite_share"] > 0).any() else []
    return [name for name in dict.fromkeys(names) if name in present]
