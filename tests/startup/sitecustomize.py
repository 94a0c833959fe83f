"""Runs at the start of every Python process of the tests, since conftest.py puts this folder on their path.

Importing Keras makes millions of objects that live to the end. At its default settings the garbage collector spends as
long walking over them as the import itself takes.
"""

import atexit
import gc

gc.set_threshold(100_000, 20, 20)
atexit.register(gc.freeze)
