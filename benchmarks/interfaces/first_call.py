"""A new process that makes the one call on its standard input, and prints its peak memory in GB."""

import pickle
import resource
import sys

from benchmarks.interfaces.features import FEATURES
from benchmarks.interfaces.interfaces import INTERFACES

if __name__ == "__main__":
    feature, interface, case = pickle.load(sys.stdin.buffer)
    FEATURES[feature].call(INTERFACES[interface], case)
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9)
