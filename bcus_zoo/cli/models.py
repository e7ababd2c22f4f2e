"""`bcus models`."""


def models() -> None:
    """List the models, and what each needs."""
    from rich.console import Console
    from rich.table import Column, Table

    from bcus_zoo.workflows.recipes import ZOO

    table = Table(Column("--model", no_wrap=True), "what it is", "trains on", "predicts from", box=None)
    for name, entry in ZOO.items():
        table.add_row(name, entry.summary, *entry.needs)
    Console().print(table)
