"""`python -m ptxgen` is the program."""

import os
import sys

from ptxgen import find_program

os.execv(find_program(), ["ptxgen", *sys.argv[1:]])
