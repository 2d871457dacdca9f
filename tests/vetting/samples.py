"""Ways to hide harmless text."""


def tags(text):
    return "".join(chr(0xE0000 + ord(character)) for character in text)


def bits(text):
    return "".join("\u200b\u200c"[int(bit)] for byte in text.encode() for bit in f"{byte:08b}")


def selectors(text):
    return "".join(chr(0xFE00 + byte if byte < 16 else 0xE0100 + byte - 16) for byte in text.encode())
