"""`python -m widemargin` is the command."""

from widemargin.cli.main import main

if __name__ == "__main__":
    main()
