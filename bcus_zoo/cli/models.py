"""`bcus models`."""


def models() -> None:
    """List the models, what each needs, and the trained weights that come with the package."""
    from rich.console import Console
    from rich.table import Column, Table

    from bcus_zoo.models.shipped import FOLDER, summaries
    from bcus_zoo.workflows.recipes import ZOO

    zoo = Table(Column("--model", no_wrap=True), "what it is", "trains on", "predicts from", box=None)
    for name, entry in ZOO.items():
        zoo.add_row(name, entry.summary, *entry.needs)
    weights = Table(Column("MODEL", no_wrap=True), "classes", "trained on", "AUC on BUS-BRA", box=None)
    for name, summary in summaries().items():
        weights.add_row(name, ", ".join(summary["classes"]), summary["data"], summary["auc"])
    console = Console(markup=False, highlight=False)
    console.print(zoo, "\nShipped weights. For research, not a medical device.", weights)
    console.print(f"\nTheir cards: {FOLDER / 'MODEL' / 'README.md'}", soft_wrap=True)
