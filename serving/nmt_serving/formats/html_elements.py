"""What HTML's elements mean for the text around them. An element not named here is inline."""

from nmt_serving.formats.inline import Kind


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


VOID = _names("area base br col embed hr img input link meta param source track wbr")
_ENDS_PARAGRAPH = _names(
    "address article aside blockquote center dd details dialog div dl dt fieldset figcaption "
    "figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr li main menu nav ol p pre search "
    "section summary table td th tr ul"
)
BLOCKS = _ENDS_PARAGRAPH | _names(
    "audio base body canvas caption col colgroup datalist frameset head html iframe legend link "
    "meta noframes noscript object optgroup option script select style tbody template textarea "
    "tfoot thead title video xmp"
)
PICTURES = _names("svg")
NOT_PROSE = PICTURES | _names(
    "code iframe kbd math noembed noframes pre rt samp script style textarea tt var xmp"
)
EMPTY_KINDS = {"br": Kind.BREAK, "wbr": Kind.MARK, "a": Kind.MARK, "source": Kind.MARK}

_ROW = _names("tr tbody tfoot")
# The start tags that close an element whose own end tag is optional.
ENDED_BY = {
    "head": _names("body"),
    "p": _ENDS_PARAGRAPH,
    "li": _names("li"),
    "dt": _names("dt dd"),
    "dd": _names("dt dd"),
    "td": _ROW | _names("td th"),
    "th": _ROW | _names("td th"),
    "tr": _ROW,
    "option": _names("option optgroup"),
}
