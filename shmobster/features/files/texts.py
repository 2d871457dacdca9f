"""The heavy work on a file's text, remembered so that the next page or edit does not do it again."""

from collections import OrderedDict
from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import accumulate, chain, pairwise

from shmobster.core.file_text import FindSecrets, readable, without
from shmobster.redaction import Redactor
from shmobster.redaction.hidden import strip_hidden
from shmobster.redaction.shape import Span
from shmobster.sandbox.job import Secrecy
from shmobster.sandbox.secrets.values import find_secrets

_FILES = 4  # of up to 20 MB each
_RESULTS_BYTES = 64_000_000


class Texts:
    """Finding secrets is slow in a large file, so those methods belong in a thread."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._secrets_in = lru_cache(_FILES)(self._find)
        self.lines = lru_cache(_FILES)(self._lines)
        self._results: OrderedDict[str, bytes] = OrderedDict()

    def finder(self, secrecy: Secrecy | None) -> FindSecrets:
        """Finds what is hidden from the model in a file's text. A secret file has a `secrecy`."""
        return partial(self._secrets_in, secrecy)

    def remember(self, digest: str, content: bytes) -> None:
        """Keep what a change will write."""
        self._results[digest] = content
        while sum(map(len, self._results.values())) > _RESULTS_BYTES or len(self._results) > 1000:
            self._results.popitem(last=False)

    def recall(self, digest: str) -> bytes | None:
        """The content with this digest, if it is still kept."""
        return self._results.get(digest)

    def _lines(self, content: bytes, secrecy: Secrecy | None) -> list[str]:
        # The whole file is redacted before a page is cut from it, so no page holds half a secret.
        text = readable(content)
        text = self._redactor.redact(strip_hidden(without(text, self._find(secrecy, text)) if secrecy else text))
        return text.removesuffix("\n").split("\n") if text else []

    def _find(self, secrecy: Secrecy | None, text: str) -> Sequence[Span]:
        if secrecy is None:
            return self._redactor.spans(text)
        data = text.encode()
        found = find_secrets(secrecy.kind, data, only_certain=secrecy.only_certain, known=self._redactor)
        edges = pairwise([0, *chain.from_iterable(secret[:2] for secret in found)])
        offsets = list(accumulate(len(data[start:end].decode(errors="ignore")) for start, end in edges))
        return list(zip(offsets[::2], offsets[1::2], strict=True))
