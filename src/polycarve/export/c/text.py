"""The pieces that both C exports share: names, text, tables and the declarations."""

import re
from collections.abc import Collection, Iterable, Sequence

from polycarve.errors import PolycarveError
from polycarve.export.identifiers import level_words, words
from polycarve.export.templates import fill, wrapped
from polycarve.model.parts import Structure
from polycarve.model.text import format_level, format_name


def check_name(name: str) -> None:
    """Refuse a prefix that C or C++ would not take."""
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z](?:_?[A-Za-z0-9]){0,39}", name):
        raise PolycarveError(
            f"The name {name!r} cannot start a C identifier. Use up to 40 letters, digits and "
            "single underscores, starting with a letter and ending without an underscore."
        )


def string(text: str) -> str:
    """Write a string literal of the text's UTF-8 bytes. `?` is escaped against trigraphs."""
    spelt = (
        chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\?' else f"\\{byte:03o}"
        for byte in text.encode()
    )
    return f'"{"".join(spelt)}"'


def comment(text: str) -> str:
    """Write a comment that nothing in the text can end. The text holds no line break."""
    text = re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", text)
    return f"/* {text if len(text) <= 400 else text[:400] + ' ...'} */"


def table(kind: str, name: str, items: Iterable[object], place: str = "") -> str:
    """Write the definition of a constant array. `place` is an attribute that says where it goes."""
    return f"{kind} {name}[]{place} = {{\n{wrapped(list(map(str, items)))}\n}};"


class Constants:
    """The named constants of a net's columns, levels and classes."""

    def __init__(self, net: Structure, name: str) -> None:
        check_name(name)
        self.net, self.name, self.upper = net, name, name.upper()
        self.words = words([column.name for column in net.columns])
        self.columns = [f"{self.upper}_COL_{word}" for word in self.words]
        self.classes = [f"{self.upper}_CLASS_{word}" for word in words(net.classes)]
        self.levels = {key: f"{self.upper}_LEVEL_{word}" for key, word in level_words(net).items()}

    def fill(self, template: str, features: Collection[str] = (), **parts: object) -> str:
        """Fill a template in which `$m` and `$M` are also the prefix."""
        return fill(template.replace("$m", self.name).replace("$M", self.upper), features, **parts)

    def constants(self) -> str:
        """Write the enumerations."""
        net = self.net
        counts = {"COLUMNS": len(net.columns), "CLASSES": len(net.classes)}
        counts |= {"OUTPUTS": net.n_outputs, "RULES": len(net.regions), "UNSEEN": -1}
        listed = ", ".join(f"{self.upper}_{word} = {count}" for word, count in counts.items())
        columns = []
        for j, column in enumerate(net.columns):
            notes = [format_name(column.name)] if column.name != self.words[j] else []
            notes += ["a level's constant"] if column.kind == "category" else []
            notes += ["days since 1970-01-01"] if column.date else []
            notes += ["not used"] if j not in net.used_columns else []
            columns.append((self.columns[j], j, ", ".join(notes)))
        levels = [
            (constant, code, _spelling(net.columns[j].levels[code], constant))
            for (j, code), constant in self.levels.items()
        ]
        classes = [(c, k, _spelling(net.classes[k], c)) for k, c in enumerate(self.classes)]
        groups = {"Positions in a row": columns, "Levels": levels, "Classes": classes}
        blocks = [f"/* {title}. */\n{_enum(rows)}" for title, rows in groups.items() if rows]
        return "\n\n".join([f"enum {{ {listed} }};", *blocks])

    def label_tables(self) -> tuple[str, str]:
        """Write the declarations and the definitions of the classes' own labels."""
        labels = self.net.classes
        if not labels:
            return "", ""
        tables = {("const char *const", "labels"): [string(str(label)) for label in labels]}
        if all(isinstance(label, int) and abs(label) < 2**63 for label in labels):
            tables["const long long", "label_values"] = [f"{label:d}LL" for label in labels]
        elif all(isinstance(label, float) for label in labels):
            tables["const double", "label_values"] = [repr(label) for label in labels]
        declared = [f"extern {kind} {self.name}_{word}[{len(labels)}];" for kind, word in tables]
        defined = [table(k, f"{self.name}_{word}", items) for (k, word), items in tables.items()]
        return "\n".join(["/* Each class's own label. */", *declared]), "\n".join(defined)

    def source(self, title: str, includes: str, declarations: str, body: Sequence[str]) -> str:
        """Put a file together. It serves as its own header."""
        parts = {"title": title, "includes": includes, "declarations": declarations}
        code = "\n\n".join(piece for piece in body if piece)
        return self.fill(_FILE, **parts, constants=self.constants(), body=code) + "\n"


def _spelling(level: str | int | float, constant: str) -> str:
    return "" if str(level) and constant.endswith(f"_{level}") else format_level(level)


def _enum(rows: Sequence[tuple[str, int, str]]) -> str:
    lines = [
        f"    {name} = {value}{',' if k < len(rows) else ''} {comment(note) if note else ''}"
        for k, (name, value, note) in enumerate(rows, 1)
    ]
    return "\n".join(["enum {", *map(str.rstrip, lines), "};"])


_FILE = """
/* $(title)
 *
 * Compile this file as C99 or C++. For the declarations alone, define $M_HEADER_ONLY and
 * include it. It uses no heap and no library, and keeps no state.
 */
#ifndef $M_DECLARED
#define $M_DECLARED
$(includes)

$(constants)

#ifdef __cplusplus
extern "C" {
#endif

$(declarations)

#ifdef __cplusplus
}
#endif
#endif

#ifndef $M_HEADER_ONLY

$(body)

#endif
"""
