import os
import sys


def main() -> None:
    from supervisor.imports import load

    load("supervisor.evaluation.command").main()


if __name__ == "__main__":
    # `python -m` puts the current folder first on the path, where any of its modules could replace one of ours.
    if sys.path and sys.path[0] in ("", os.getcwd()):
        del sys.path[0]
    main()
