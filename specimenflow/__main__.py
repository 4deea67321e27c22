"""Lets `python -m specimenflow` stand in for the command."""

from specimenflow.cli.main import main

if __name__ == "__main__":
    main()
