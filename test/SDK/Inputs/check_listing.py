"""check_listing.py PAGE < IR: the page's listing of a sweep is that IR.

In the listing `...` stands for any text, and each name stands for one value throughout.
"""

import re
import sys
from pathlib import Path

listings = re.findall(r"```mlir\n(.*?)```", Path(sys.argv[1]).read_text(), re.DOTALL)
(listing,) = (text for text in listings if "plan.sweep" in text)
rest, values = sys.stdin.read(), {}


def to_pattern(match):
    name = match[1]
    return values[name] + r"\b" if name in values else rf"(?P<{name}>%\w+)"


for piece in re.split(r"\.\.\.|\n", listing):
    found = re.search(re.sub(r"%(\w+)", to_pattern, re.escape(piece.strip())), rest)
    if not found:
        sys.exit(f"error: the listing is stale at: {piece}")
    rest, values = rest[found.end() :], values | found.groupdict()
