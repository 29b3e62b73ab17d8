import functools

LIMIT = 100


@functools.lru_cache
def rate(country: str = "uk") -> float:
    """Return the rate of tax."""
    return 0.2  # a fifth


class Invoice:
    def total(self, net):
        return min(LIMIT, net * (1 + rate()))
