"""Amounts of money in words."""


def dollars(cost: float | None) -> str:
    """Small amounts keep two digits, so that they do not read as nothing."""
    if cost is None:
        return "unknown"
    if cost >= 0.1 or cost <= 0:
        return f"${cost:,.2f}"
    return f"${float(f'{cost:.2g}'):.10f}".rstrip("0")
