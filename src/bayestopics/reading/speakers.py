"""Transcripts and chats as what was said. Left in, the speakers' labels become the top words."""

from collections import Counter

import regex

_TIME = r"\d{1,2}:\d\d?(?::\d\d?)?(?:[.,]\d+)?(?:\h?[AaPp]\.?[Mm]\.?)?"
_DATE = r"\d{1,4}[./-]\w{1,3}[./-]\d{1,4}[,T]?\h?"
_STAMP = rf"(?P<stamp> [\[(]? (?:{_DATE})? (?:\p{{Lo}}{{2}}\h?)? {_TIME} [\])]? )"
_PART = r"[\p{Lu}\p{Lo}] [\w.'’-]{0,25}+"
_NAME = rf"(?P<name> {_PART} (?: ,?\ (?: {_PART} | \d{{1,3}}\b | van\b | von\b | de\b ) ){{0,3}} )"
_ROLE = r"(?: \ \( [^()\n\d]{1,40} \) )?"
_ANY_NAME = r"(?P<name> [^\s:<] [^\t\n:：]{0,60}? )"
_HANDLE = r"(?P<name> [@a-z] [\w.\#-]{1,30}+ )"
_LINE_END = r"\h*+ (?=\r?\n)"
_LABEL = regex.compile(
    rf"""\n \h*+ \u200e? (?:
        {_TIME} \ -->\ {_TIME} \s++ {_NAME} {_ROLE} {_LINE_END}
      | {_STAMP} \h*+ [-–]? \h*+ (?: {_ANY_NAME} (?: \h?[:：] (?!\S) | \t ) | < {_ANY_NAME} >
                                 | (?: {_NAME} {_ROLE} | {_HANDLE} ) {_LINE_END} )
      | \[? {_NAME} {_ROLE} \]? ,? \h*+ (?: [-–] \h*+ )? {_STAMP}
        (?: [:\t] | (?<=\]) | {_LINE_END} )
      | (?: {_NAME} {_ROLE} | {_HANDLE} ) (?: \h?: (?!\S) | ： | \t (?=\D) )
      | (?P<name> \p{{Lu}}{{2,25}}+ (?: \ [\p{{Lu}}\d]{{1,25}}+ )? ) {_LINE_END}
    )""",
    regex.VERBOSE,
)
# A transcript has a label on every third line or, if it is long, on every thirtieth.
_ENOUGH_TURNS, _LONGEST_TURN = 10, 30


def speakers(text: str) -> Counter[str]:
    """Count the turns of each speaker who has several. Text that is no transcript has none."""
    labels = Counter(label["name"] for label in _LABEL.finditer(f"\n{text}\n"))
    if not (turns := Counter({name: n for name, n in labels.items() if n > 1})):
        return turns
    n_turns, n_lines = turns.total(), sum(1 for line in text.splitlines() if line.strip())
    is_long = len(turns) > 1 and n_turns >= _ENOUGH_TURNS and _LONGEST_TURN * n_turns > n_lines
    is_talk = 3 * n_turns >= 2 * labels.total() and (is_long or 3 * n_turns >= n_lines > 2)
    return turns if is_talk else Counter()


def without_speakers(text: str) -> str:
    """Return a text as it is or, if it is a transcript, without its labels."""

    def dropped(label: regex.Match[str]) -> str:
        is_speaker = label["name"] in turns or label["stamp"] or label[0].endswith(":")
        return "\n" if is_speaker else label[0]

    turns = speakers(text)
    return _LABEL.sub(dropped, f"\n{text}\n").strip() if turns else text
