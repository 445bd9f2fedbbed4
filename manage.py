#!/usr/bin/env python
"""Django's command line, with Palace's database started for it."""

from palace.manage import main

if __name__ == "__main__":
    main()
