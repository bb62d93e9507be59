"""A new process that makes the one call on its standard input, and prints its peak memory in GB."""

import json
import resource
import sys

from pydantic import TypeAdapter

from benchmarks.interfaces.features import FEATURES
from benchmarks.interfaces.interfaces import INTERFACES
from benchmarks.interfaces.texts import Case

if __name__ == "__main__":
    feature, interface, case = json.load(sys.stdin)
    FEATURES[feature].call(INTERFACES[interface], TypeAdapter(Case).validate_python(case))
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9)
