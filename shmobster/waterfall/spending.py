"""Tokens and cost for each turn, channel and vendor."""

from dataclasses import dataclass

from shmobster.store.database import Store

_DAY = 86_400


@dataclass(frozen=True)
class Usage:
    """The tokens and cost of one call."""

    input_tokens: int
    output_tokens: int
    dollars: float | None  # None if the price is unknown


@dataclass(frozen=True)
class Spent:
    """The tokens and cost of many calls."""

    calls: int
    unpriced: int  # calls that `dollars` leaves out
    input_tokens: int
    output_tokens: int
    dollars: float

    @property
    def tokens(self) -> int:
        """All tokens, in and out."""
        return self.input_tokens + self.output_tokens

    def __str__(self) -> str:
        if not self.calls:
            return "no calls"
        cost = money(self.dollars)
        if self.unpriced:
            cost = (
                "cost unknown" if self.unpriced == self.calls else f"{cost} and {_calls(self.unpriced)} of unknown cost"
            )
        return f"{_calls(self.calls)}, {self.input_tokens:,} tokens in, {self.output_tokens:,} out, {cost}"


def money(dollars: float) -> str:
    """Write a sum of dollars, with more digits if it is small."""
    return f"${dollars:.4f}" if 0 < dollars < 0.1 else f"${dollars:,.2f}"


def _calls(count: int) -> str:
    return f"{count:,} call{'s' * (count != 1)}"


class Spending:
    """The stored record of model calls."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def record(self, channel: str, turn: str, vendor: str, usage: Usage) -> None:
        """Store one call."""
        self._store.write(
            "INSERT INTO model_calls VALUES (?, ?, ?, ?, ?, ?, ?)",
            *(self._today, channel, vendor, turn, usage.input_tokens, usage.output_tokens, usage.dollars),
        )

    def of_turn(self, turn: str) -> Spent:
        """Add up a turn's calls."""
        return self._sum("count(*), total(dollars IS NULL)", "model_calls WHERE turn = ?", turn)

    def of_last_turn(self, channel: str) -> Spent | None:
        """Add up the channel's latest turn, if it had one today."""
        sql = "SELECT last_turn FROM daily_spending WHERE day = ? AND channel = ? ORDER BY last_call DESC LIMIT 1"
        row = self._store.query(sql, self._today, channel).fetchone()
        return self.of_turn(row[0]) if row else None

    def of_channel_today(self, channel: str) -> Spent:
        """Add up the channel's calls in this UTC day."""
        return self._today_where("channel", channel)

    def of_vendor_today(self, vendor: str) -> Spent:
        """Add up the vendor's calls in this UTC day."""
        return self._today_where("vendor", vendor)

    def of_today(self) -> Spent:
        """Add up every channel's calls in this UTC day."""
        return self._sum("total(calls), total(unpriced)", "daily_spending WHERE day = ?", self._today)

    def prune(self, days: float) -> None:
        """Forget single calls. The daily totals stay."""
        self._store.write("DELETE FROM model_calls WHERE day < ?", self._today - days)

    @property
    def _today(self) -> int:
        return int(self._store.clock() // _DAY)

    def _today_where(self, column: str, value: str) -> Spent:
        rows = f"daily_spending WHERE day = ? AND {column} = ?"
        return self._sum("total(calls), total(unpriced)", rows, self._today, value)

    def _sum(self, counts: str, rows: str, *values: object) -> Spent:
        sql = f"SELECT {counts}, total(input_tokens), total(output_tokens), total(dollars) FROM {rows}"
        calls, unpriced, sent, received, dollars = self._store.query(sql, *values).fetchone()
        return Spent(int(calls), int(unpriced), int(sent), int(received), dollars)
