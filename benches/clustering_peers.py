"""The peers of clustering_speed: reads doubles, then prints the seconds taken and the result."""

import sys
import time

import fastcluster
import numpy as np
from sklearn.metrics import adjusted_mutual_info_score

task = sys.argv[1]
values = np.frombuffer(sys.stdin.buffer.read(), "<f8").copy()
labels = values.astype(np.int64).reshape(2, -1)
start = time.perf_counter()
if task == "ami":
    result = np.array([adjusted_mutual_info_score(*labels)])
else:
    result = fastcluster.linkage(values.reshape(-1, 50), task)[:, 2]
print(time.perf_counter() - start, *result)
