"""Two experiments side by side: table IV of the RESTberus paper."""

from dataclasses import asdict

from resthound.lab.study.equivalence import FEWEST_PAIRS, Equivalence
from resthound.report.documents import json_text, preamble
from resthound.report.tables import Table, cells, figure, interval, p_value
from resthound.report.wording import counted, listed
from resthound.summary.measures import MEASURES


def comparison_json(result: Equivalence) -> str:
    return json_text({**preamble("comparison"), "equivalent": result.equivalent, **asdict(result)})


def comparison_table(result: Equivalence) -> Table:
    rows = [
        cells(
            *(
                MEASURES[measure].heading,
                each.verdict.replace("_", " "),
                figure(each.first, 2),
                figure(each.second, 2),
                each.pairs,
            ),
            *(figure(each.shift, 2, signed=True), interval(each.interval, 2), f"{each.margin:g}", p_value(each.p)),
        )
        for measure, each in result.measures.items()
    ]
    columns = ["Measure", "Verdict", "First", "Second", "Pairs", "Shift", "90% interval", "Margin", "p"]
    note = (
        f"The shift is second minus first (Hodges-Lehmann); p is Wilcoxon's. Faults are grouped by {result.strategy}."
    )
    return Table("Practical equivalence", columns, rows, note, labels=2)


def comparison_verdict(result: Equivalence) -> str:
    def those(verdict: str) -> str:
        return listed(MEASURES[name].label.lower() for name, each in result.measures.items() if each.verdict == verdict)

    if result.equivalent:
        return "The experiments are equivalent in every measure."
    if different := those("different"):
        return f"The experiments differ by more than the margin in {different}."
    if too_few := those("too_few"):
        return f"Equivalence is not shown in {too_few}: a 90% interval needs {FEWEST_PAIRS} pairs."
    return f"Equivalence is not shown in {those('inconclusive')}: the interval reaches past the margin."


def comparison_cautions(result: Equivalence) -> list[str]:
    notes = [] if result.same_budget else ["The experiments have different budgets."]
    if any(each.paired_by == "run" for each in result.measures.values()):
        notes.append(
            f"With fewer than {FEWEST_PAIRS} pairs of a tool and a system, runs are paired by repetition, "
            "and the result holds only for these tools and systems."
        )
    if result.unpaired:
        names = ", ".join(f"{tool} on {system}" for tool, system in result.unpaired)
        notes.append(f"In one experiment only, and left out, {counted(len(result.unpaired), 'pair')}: {names}.")
    return notes
