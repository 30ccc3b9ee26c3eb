"""Users' text, made safe to show."""


def printable(text: str) -> str:
    """Control characters are spelled out, so that a name cannot drive the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
