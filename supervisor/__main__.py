import gc
import os
import sys


def main() -> None:
    from supervisor.imports import load

    gc.set_threshold(20_000)  # start-up is nearly all imports, which the default would keep stopping to scan
    try:
        load("supervisor.cli").main()
    finally:
        gc.freeze()  # nor need they be scanned on the way out


if __name__ == "__main__":
    # `python -m` puts the user's repository first on the path, where any of its modules could replace one of ours.
    if sys.path and sys.path[0] in ("", os.getcwd()):
        del sys.path[0]
    main()
