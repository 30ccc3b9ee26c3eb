"""Reading a file that a test has made up."""

from tenfold.tables.load import Reading, load_table


def load_content(folder, content, **reading):
    path = folder / "table"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_table(str(path), Reading(**{"target": "label", **reading}))
