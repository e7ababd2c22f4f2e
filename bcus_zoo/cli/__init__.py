"""The `bcus` command: argument parsing and printing. Commands import the library only when they run."""
