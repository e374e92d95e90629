#!/usr/bin/env python3
from sentinel.cli import main

if __name__ == "__main__":
    main()
