"""The standard library's HTML parser, made safe for text that is not quite HTML."""

from html.parser import HTMLParser

_MOST_UNFINISHED = 8


class TagReader(HTMLParser):
    def read(self, text: str) -> None:
        """A tag or comment that never ends is taken for text, but only a few times: each costs a pass over the rest."""
        self.feed(text)
        for _ in range(_MOST_UNFINISHED):
            if not self.rawdata.startswith("<") or self.cdata_elem:
                break
            rest, self.rawdata = self.rawdata[1:], ""
            self.feed(f"&lt;{rest}")
        else:
            self.rawdata = ""
        self.close()

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        """As browsers do. Older Pythons fail an assertion on a keyword that they do not know."""
        end = self.rawdata.find(">", i)
        return end + 1 if end >= 0 else -1
