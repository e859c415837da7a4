"""`python -m sevens_env` is the `sevens` command, in the form that torchrun starts."""

import sys

from sevens_env._cli.main import main

if __name__ == "__main__":
    sys.exit(main())
