"""`evoensemble evaluate` and `evoensemble explain`."""

from dataclasses import dataclass
from pathlib import Path

from threadpoolctl import threadpool_limits

from evoensemble.cli.model_input import by_position, table_model
from evoensemble.cli.progress import status
from evoensemble.data.io.table_file import TableFile
from evoensemble.data.parsing.weight_column import weighed
from evoensemble.data.schema import find_column
from evoensemble.data.sources import Reading
from evoensemble.evaluation.explanation import explain
from evoensemble.evaluation.labelled import LabelledRows, from_cells
from evoensemble.evaluation.scorecard import evaluate
from evoensemble.models.table import TableModel
from evoensemble.storage.spreadsheet import write_csv
from evoensemble.utils.errors import UserError


@dataclass(frozen=True)
class LabelledTable:
    path: Path
    reading: Reading
    target: str | None
    weight: str | None
    group: str | None = None

    def read(self, model: TableModel) -> LabelledRows:
        source, target = str(self.path), self.target or model.target
        names = [column.name for column in model.preprocessing.schema.columns]
        file = TableFile(self.path, self.reading, [*names, target, *filter(None, [self.weight, self.group])])
        cells, delimiter = file.read(), file.facts.get("delimiter")
        if not (file.has_header or {*names, target} <= set(cells.columns)):
            cells = by_position(cells, names, target, self.path)
        try:
            target = find_column(target, cells.columns, source)
        except UserError as error:
            raise UserError(f"{error} The true answers are needed: name their column with --target.") from None
        counted = weighed([(source, cells)], self.weight, self.reading, delimiter)
        ((_, cells),) = counted.tables
        groups = self.group and cells[find_column(self.group, cells.columns, source)]
        return from_cells(model, cells, cells[target], counted.weights_of, groups, self.reading, source, delimiter)


def evaluate_table(
    path: Path,
    table: LabelledTable,
    *,
    threshold: float | None,
    pos_label: str | None,
    output: Path | None,
    report: Path | None,
) -> None:
    with status("Reading") as shown, threadpool_limits(1):
        model = table_model(path, threshold, pos_label)
        rows = table.read(model)
        shown.begin("Scoring")
        text = str(card := evaluate(model, rows))
        if output:
            write_csv(output, card.metrics.reset_index())
        if report:
            card.to_html(report, explain(model, rows, progress=shown.begin("Shuffling columns")))
    print(text)


def explain_table(
    path: Path, table: LabelledTable, most_rows: int | None, seed: int, output: Path | None, report: Path | None
) -> None:
    with status("Reading") as shown, threadpool_limits(1):
        rows = table.read(model := table_model(path))
        explanation = explain(model, rows, most_rows, seed, shown.begin("Shuffling columns"))
        if output:
            write_csv(output, explanation.importances.reset_index())
        if report:
            explanation.to_html(report)
    print(explanation)
