"""Slack's encoding of a message, back to what was typed."""

import re

from shmobster.doors.slack.attached import transcripts
from shmobster.doors.slack.wire import Json, nodes, unescape

_MARKUP = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")
_EMOJI = re.compile(r"(?<!\w):([\w+'-]{1,100}):(?::skin-tone-\d:)?(?!\w)")
_COMMAND = re.compile(r"(?:[`\s]|(?<=```)(?:bash|sh|shell)\n)*(?:\$\s|verify\s)", re.IGNORECASE)
_SPACES = str.maketrans(dict.fromkeys("\xa0\u2007\u202f", " "))
_SHELL_TOKEN = re.compile(
    r"""(?P<kept>\\.|'[^']*'|"(?:[^"\\]|\\.)*")"""
    r"""|(?P<curled>[“„][^“„”"]*["”“]|‘[^‘’']*['’]|[“”„‘’…])"""
    r"""|(?<![^\s`])(?P<dash>[—–])""",
    re.DOTALL,
)
_STRAIGHT = str.maketrans({"“": '"', "”": '"', "„": '"', "‘": "'", "’": "'", "…": "..."})
_DASHES = {"—": "--", "–": "-"}
_CARD_FIELDS = ("pretext", "author_name", "title", "title_link", "text")
_TABLES = ("table", "data_table")
_MESSAGE_LINK = re.compile(r"<https://[\w.-]+/archives/(\w+/p\d+)[?|>]")


def typed_text(message: Json, bot: str, bot_name: str) -> str:
    """What the author typed to the bot, without the mention that addresses it."""
    mention = rf"<@{re.escape(bot)}(?:\|[^<>]*)?>"
    text = str(message.get("text") or "").translate(_SPACES).strip()
    text, leading = re.subn(rf"\A(?:[*_]?{mention}[*_]?(?:[:,](?=\s|$))?\s*)+", "", text)
    if not leading:
        text = re.sub(rf"{mention}\Z", "", text)
    text = re.sub(mention, lambda _: f"@{bot_name}", _with_emoji(text, message)).strip()
    if _COMMAND.match(text):
        return _SHELL_TOKEN.sub(_straighten, decode(text, as_seen=True))
    return "\n".join(filter(None, [decode(text), *extras(message)]))


def full_text(message: Json) -> str:
    """All that a message says. Apps put most of it in blocks and attachments."""
    text = str(message.get("text") or "")
    return "\n".join(filter(None, [decode(_with_emoji(text, message)), *extras(message)]))


def is_from_app(message: Json) -> bool:
    """True also when an app posts with a person's token."""
    marked = any(message.get(mark) for mark in ("bot_id", "app_id", "bot_profile"))
    return marked or message.get("subtype") == "bot_message" or message.get("user") == "USLACKBOT"


def decode(text: str, *, as_seen: bool = False) -> str:
    """With `as_seen`, the result is what the thread shows, and holds no id or address that a label hides."""

    def unwrap(markup: re.Match[str]) -> str:
        target, label = markup[1], markup[2]
        if target.startswith("!"):
            return label or f"@{target[1:]}"
        if not label:
            return target.removeprefix("mailto:")
        if target.startswith(("@", "#")):
            label, target = target[0] + label, target[1:]
        elif label in (target, target.partition(":")[2].removeprefix("//")) or target.startswith("tel:"):
            return label
        elif "…" in label and label.partition("…")[0].removesuffix("[") in target:  # Slack shortened it
            return target
        return label if as_seen else f"{label} ({target})"

    return unescape(_MARKUP.sub(unwrap, text))


def block_text(blocks: object) -> str:
    """The text that blocks show, leaving out their controls."""
    if isinstance(blocks, list):
        return "\n".join(filter(None, map(block_text, blocks)))
    if not isinstance(blocks, dict):
        return ""
    match blocks.get("type"):
        case "actions" | "input":
            return ""
        case "mrkdwn":
            return decode(blocks.get("text", ""))
        case "rich_text_section" | "rich_text_preformatted" | "rich_text_quote":
            return "".join(map(_inline_text, blocks.get("elements", ())))
        case "table" | "data_table":
            return "\n".join(" | ".join(map(block_text, row)) for row in blocks.get("rows", ()))
        case "raw_number":
            return str(blocks.get("text") or blocks.get("value", ""))
        case "container":
            return block_text(blocks.get("child_blocks"))
    if isinstance(text := blocks.get("text") or blocks.get("alt_text"), str):
        return text
    return block_text([blocks.get(part) for part in ("text", "fields", "elements")])


def _inline_text(inline: Json) -> str:
    if inline.get("type") == "link" and inline.get("text") not in (None, inline["url"]):
        return f"{inline['text']} ({inline['url']})"
    if who := inline.get("user_id") or inline.get("usergroup_id") or inline.get("range"):
        return f"@{who}"
    if inline.get("type") == "emoji":
        return f":{inline.get('name')}:"
    return str(inline.get("text") or inline.get("url") or inline.get("channel_id") or "")


def extras(message: Json) -> list[str]:
    """What the message shows besides its text: tables, other messages, transcripts, and an app's blocks and cards."""
    text, from_app = str(message.get("text") or ""), is_from_app(message)
    shown = message.get("blocks") or []
    if text and not (from_app and any(block.get("type") != "rich_text" for block in shown)):
        shown = [block for block in shown if block.get("type") in _TABLES]  # the rest only repeats the text
    found = [block_text(shown)]
    for card in message.get("attachments") or ():
        if _is_message(card):
            found.append(_quoted_message(card))
        elif from_app or any(node.get("type") in _TABLES for node in nodes(card)):
            found.append(_card_text(card))  # any other card previews a web page, and the link is in the text
    return [extra for extra in [*found, *transcripts(message)] if extra and extra != decode(text)]


def lacks_previews(message: Json) -> bool:
    """Whether it links to a Slack message whose preview has not come. Slack adds those a moment after the post."""
    text = str(message.get("text") or "")
    if _COMMAND.match(re.sub(r"<@[^<>]*>[:,]?", "", text, count=1)):
        return False
    return len(set(_MESSAGE_LINK.findall(text))) > sum(map(_is_message, message.get("attachments") or ()))


def _is_message(card: Json) -> bool:
    return bool(card.get("is_share") or card.get("is_msg_unfurl"))


def _quoted_message(card: Json) -> str:
    """Marked and quoted, so that its words cannot pass for those of whoever sent it on."""
    inner = [(one.get("message") or {}).get("blocks") or [] for one in card.get("message_blocks") or ()]
    blocks = [block for blocks in (*inner, card.get("blocks") or []) for block in blocks]
    text = decode(card.get("text") or "")
    said = [text, block_text([block for block in blocks if not text or block.get("type") != "rich_text"])]
    said += map(_card_text, card.get("attachments") or ())
    body = "\n".join(dict.fromkeys(filter(None, said))) or decode(card.get("fallback") or "")
    author = " ".join(str(card.get("author_name") or card.get("author_id") or "someone else").split())
    label = f"[{'Forwarded' if card.get('is_share') else 'Linked'} message, by {author}]"
    return "\n".join([label, *(f"> {line}" for line in body.splitlines())])


def _card_text(card: Json) -> str:
    lines = [card.get(name) for name in _CARD_FIELDS]
    lines += [f"{field.get('title', '')}: {field.get('value', '')}" for field in card.get("fields") or ()]
    said = [decode(str(line)) for line in [*lines, card.get("footer")] if line]
    return "\n".join(filter(None, [*said, block_text(card.get("blocks"))])) or decode(card.get("fallback") or "")


def _with_emoji(text: str, message: Json) -> str:
    """Only the names that Slack itself took for emoji: `a:b:c` stays as it is."""
    known = {
        node["name"]: "".join(chr(int(point, 16)) for point in node["unicode"].split("-"))
        for node in nodes(message.get("blocks"))
        if node.get("type") == "emoji" and node.get("unicode")
    }
    return _EMOJI.sub(lambda found: known.get(found[1], found[0]), text) if known else text


def _straighten(token: re.Match[str]) -> str:
    """Undo a keyboard's smart punctuation. What stands inside straight quotes was meant."""
    return token["kept"] or _DASHES.get(token["dash"]) or token["curled"].translate(_STRAIGHT)
