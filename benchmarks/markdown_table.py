"""A Markdown table on standard output."""


def print_table(corner, rows):
    """`rows` maps each row's name to its cells by heading."""
    if not rows:
        return
    headings = list(dict.fromkeys(heading for row in rows.values() for heading in row))
    lines = [[corner, *headings], ["---"] * (1 + len(headings))]
    lines += [[name, *(row.get(at, "") for at in headings)] for name, row in rows.items()]
    print(*(f"| {' | '.join(map(str, line))} |" for line in lines), "", sep="\n")


def digits(value, count):
    return f"{float(f'{value:.{count}g}'):,.12g}"
