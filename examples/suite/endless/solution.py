import time


def solve(numbers):
    while True:
        time.sleep(1)
