"""``python -m tmcore``."""

from tmcore.cli import main

if __name__ == "__main__":
    main()
