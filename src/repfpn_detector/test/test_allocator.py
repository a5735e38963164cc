import subprocess
import sys

FRAMES_ON_A_THREAD = """
import resource, threading
from repfpn_detector import allocator

def receive():
    for _ in range(4):
        before = resource.getrusage(resource.RUSAGE_THREAD).ru_minflt
        copies = [bytearray(3840 * 2160 * 3) for _ in range(6)]
        del copies
        print(resource.getrusage(resource.RUSAGE_THREAD).ru_minflt - before)

allocator.keep_large_blocks()
allocator.share_one_heap()
threading.Thread(target=receive).start()
"""


def test_the_memory_of_4k_frames_is_faulted_in_only_once():
    output = subprocess.check_output([sys.executable, "-c", FRAMES_ON_A_THREAD])
    first, *_, last = map(int, output.split())
    assert last < first / 10
