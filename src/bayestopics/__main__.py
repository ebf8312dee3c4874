"""`python -m bayestopics` is the command line."""

from bayestopics.cli import main

if __name__ == "__main__":
    main()
