"""`python -m biastui` is the `biastui` command."""

from biastui.cli import main

main()
