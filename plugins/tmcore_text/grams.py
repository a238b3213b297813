"""Cut a text, in any script, into runs of words or of characters."""

import functools
import re
import unicodedata

# Thai, Lao, Myanmar, Khmer, kana and Han put no spaces between words, so each letter stands alone.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"


def tidy(text: str) -> str:
    """Without differences of letter case, Unicode form and spacing.

    >>> tidy(" FREE\\tStraße ")
    'free strasse'
    """
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'").split())


@functools.cache
def _word_pattern() -> re.Pattern[str]:
    """Python's ``\\w`` lacks combining marks, which are the vowels of many scripts."""
    marks, symbols = [], []
    for character in map(chr, range(0x20000)):
        category = unicodedata.category(character)
        if category[0] == "M":
            marks.append(character)
        elif category in ("Sc", "So"):
            symbols.append(character)
    mark, letter = f"[{_ranges(marks)}]", rf"[^\W{_UNSPACED}]"
    word = rf"{letter}+(?:'{letter}+|(?![\0-\x7f]){mark}{letter}*)*"
    return re.compile(rf"{word}|\w{mark}*|(?![\0-#%-\x7f])[{_ranges(symbols)}]")


def _ranges(characters: list[str]) -> str:
    known = set(map(ord, characters))
    starts = sorted(code for code in known if code - 1 not in known)
    ends = sorted(code for code in known if code + 1 not in known)
    return "".join(f"{re.escape(chr(a))}-{re.escape(chr(b))}" for a, b in zip(starts, ends, strict=True))


def word_grams(text: str, longest: int) -> set[str]:
    """Runs of words. Currency signs and emoji are words; punctuation is passed over.

    >>> sorted(word_grams("Don't pay, £5!", 2))
    ['5', "don't", "don't pay", 'pay', 'pay £', '£', '£ 5']
    """
    words = _word_pattern().findall(tidy(text))
    return {" ".join(words[i : i + n]) for n in range(1, longest + 1) for i in range(len(words) - n + 1)}


def character_grams(text: str, longest: int, mask_digits: bool) -> set[str]:
    """Runs of characters, with a space before and after the text so that every word has edges.

    >>> sorted(character_grams("A7", 2, mask_digits=True))
    [' ', ' a', '0', '0 ', 'a', 'a0']
    """
    text = f" {tidy(text)} "
    if mask_digits:
        text = re.sub(r"\d", "0", text)
    return {text[i : i + n] for n in range(1, longest + 1) for i in range(len(text) - n + 1)}
