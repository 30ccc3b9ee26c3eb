"""The codes of a result's notes."""


def codes(result):
    return [note.code for note in result.notes]


def distinct_codes(result):
    return set(codes(result))
