"""Slack's encoding of a message, back to what was typed."""

import re


def typed_text(text: str, bot: str) -> str:
    text = re.sub(rf"^\s*<@{bot}(\|[^>]*)?>", "", text)
    text = re.sub(r"<(?![@#!])([^|>]*)(?:\|([^>]*))?>", lambda link: link[2] or link[1], text)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").strip()
