#!/usr/bin/env python
"""The same as the `xuejian` command, for a checkout."""

from xuejian.cli import main

if __name__ == "__main__":
    main()
