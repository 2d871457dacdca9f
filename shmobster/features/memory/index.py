"""Full-text search whose cost does not grow with the table.

FTS5's own ranking reads every row that holds a word, in every channel. Here each channel's rows have ids in a range
of their own, a shelf, which FTS5 can seek to; and only a bounded number of rows is read for any word.
"""

import heapq
import math
import re
import unicodedata
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, islice
from typing import Literal

from shmobster.store.database import Store

MAX_TERMS = 100  # words that are looked up
_MAX_MATCHED = 20  # of those, words that some row holds
_MAX_QUERY = 2000  # characters, from each end of a text
_MAX_HITS = 32  # the newest, for one word or one group of words
_MAX_COMBINED = 5  # the rarest words, which are also looked for together
_MAX_POSTINGS = 40_000  # that looking for words together may have to walk past
_UNSPACED = "[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"  # Thai, Lao, Japanese, Chinese and Korean
_FILLER = (
    " a about also am an and any are as at be been but by can could d did do does for from had has have he her here"
    " him his how i if in into is it its just ll m me my no not now of on or our please re s she should so t than that"
    " the their them then there these they this those to us ve was we were what when where which who why will with"
    " would you your "
)


def pairs(text: str) -> str:
    """Scripts that put no space between words are indexed as overlapping pairs of characters."""
    return "" if text.isascii() else " ".join(re.findall(f"(?=({_UNSPACED}{{2}}))", text))


def terms(*texts: str) -> list[str]:
    """The words worth searching for. They hold only letters and digits, so none can be read as syntax."""
    words = dict.fromkeys(word for text in texts for word in _from_both_ends(text))
    return list(islice((word for word in words if f" {word} " not in _FILLER), MAX_TERMS))


def _from_both_ends(text: str) -> Iterator[str]:
    """People put their question before or after what they paste."""
    ends = text if len(text) <= 2 * _MAX_QUERY else f"{text[:_MAX_QUERY]} {text[-_MAX_QUERY:]}"
    ends = unicodedata.normalize("NFC", ends).lower()
    words = [*re.findall(r"[^\W_]+", ends), *re.findall(r"\w+", pairs(ends))]
    return chain.from_iterable(zip(words, reversed(words), strict=True))


@dataclass(frozen=True)
class IdRange:
    """A range of ids. Two labels can share one, so whoever reads the rows checks their channel."""

    store: Store
    table: Literal["notes", "exchanges"]
    label: str

    @property
    def floor(self) -> int:
        number = zlib.crc32(self.label.encode()) // 2  # 31 bits, since SQLite's ids are signed
        return number * 2**32

    @property
    def ceiling(self) -> int:
        return self.floor + 2**32 - 1

    def last(self) -> int:
        sql = f"SELECT max(id) FROM {self.table} WHERE id BETWEEN ? AND ?"
        return int(self.store.query(sql, self.floor, self.ceiling).fetchone()[0] or self.floor)

    def search(self, wanted: Sequence[str], limit: int) -> list[int]:
        """Ids, best first. A row scores for each word that it shares, and a rarer word scores more."""
        size = self.last() - self.floor
        if not size:
            return []
        shared: defaultdict[int, set[str]] = defaultdict(set)
        counts: dict[str, float] = {}

        def look_for(words: Sequence[str]) -> list[int]:
            found = self._newest(words)
            for row in found:
                shared[row].update(words)
            return found

        for word in wanted:
            if len(counts) < _MAX_MATCHED and (found := look_for([word])):
                # Past the limit, how far back the hits reach tells how common the word is.
                reach = self.floor + size + 1 - found[-1] if len(found) == _MAX_HITS else size
                counts[word] = len(found) * size / reach
        for group in _groups(counts):
            look_for(group)
        weights = {word: math.log(1 + size / count) for word, count in counts.items()}
        scores = {row: math.fsum(weights[word] for word in words) for row, words in shared.items()}
        return heapq.nlargest(limit, scores, key=lambda row: (scores[row], row))

    def _newest(self, words: Sequence[str]) -> list[int]:
        index = f"{self.table}_index"
        # FTS5 reads one word's rows backwards quickly, but joins several far faster forwards, which `+` forces.
        order = "rowid" if len(words) == 1 else "+rowid"
        rows = self.store.query(
            f"SELECT rowid FROM {index} WHERE {index} MATCH ? AND rowid BETWEEN ? AND ? ORDER BY {order} DESC LIMIT ?",
            *(" AND ".join(f'"{word}"' for word in words), self.floor, self.ceiling, _MAX_HITS),
        )
        return [row[0] for row in rows]


def _groups(counts: dict[str, float]) -> list[Sequence[str]]:
    """Words to look for together, which finds an old row that each word alone would bury under newer ones."""
    rarest = sorted(counts, key=counts.__getitem__)[:_MAX_COMBINED]
    wanted = [*(rarest[:length] for length in range(2, len(rarest) + 1)), *list(combinations(rarest, 2))[1:]]
    groups: list[Sequence[str]] = []
    left = float(_MAX_POSTINGS)
    for group in wanted:
        if counts[group[-1]] >= _MAX_HITS and (cost := sum(counts[word] for word in group)) <= left:
            groups.append(group)
            left -= cost
    return groups
