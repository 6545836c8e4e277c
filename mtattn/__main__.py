"""The program's entry. It is small, so that Ctrl-C is quiet from the first moment on."""

import signal
import sys


def main() -> None:
    interrupted = []

    def interrupt(*_: object) -> None:
        interrupted.append(True)
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)
    try:
        from mtattn import cli

        cli.main()
    except (KeyboardInterrupt, Exception):  # a library that is being imported may turn Ctrl-C into any error
        if not interrupted:
            raise
        sys.exit(130)


if __name__ == "__main__":
    main()
