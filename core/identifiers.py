"""Matching staff and student numbers, however they were typed. This module needs no Django."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

lazy import numpy as np

_STRAY_PUNCTUATION = ".,;:'\"`#_-/。、‘’“”"
_IGNORED_CHARACTERS = re.compile(r"[\s\u00ad\u200b-\u200f\u202a-\u202e\u2060\ufeff]")
_NON_DIGITS = re.compile(r"\D")
# Below 4 characters nearly every id is one edit from every other. Above 40, none is a real id.
_TYPO_CHECK_LENGTHS = range(4, 41)
_HASH_BASE = 0x9E3779B97F4A7C15  # any odd number: arithmetic is modulo 2**64


@dataclass(frozen=True)
class IdentifierResolution:
    resolved: dict[str, str]
    """The id to use for each id of the file. An id with an unanswered question is absent."""
    questions: dict[str, list[str]]
    """The stored ids that a file's id may stand for, whether or not it has been answered."""


def normalize_identifier(text: str) -> str:
    """Return the matching key of a staff or student number.

    The key ignores case, character width, white space, punctuation at either end and the leading
    zeros of an all-digit id. It is for comparison only, and is never stored as the id.
    """
    text = _strip_identifier(text)
    return (text.lstrip("0") or "0") if text.isdigit() else text.casefold()


def match_identifier(text: str, stored_ids: Iterable[str]) -> str | None:
    """Return the stored id that equals `text`, or else the only one that has the same key."""
    key = normalize_identifier(text)
    matches = [stored_id for stored_id in stored_ids if normalize_identifier(stored_id) == key]
    if text in matches:
        return text
    return matches[0] if len(matches) == 1 else None


def resolve_identifiers(
    file_names: Mapping[str, str],
    stored_names: Mapping[str, str],
    answers: Mapping[str, str],
    *,
    one_row_per_person: bool = False,
    former_ids: Mapping[str, str] | None = None,
) -> IdentifierResolution:
    """Decide whom each id of a file stands for. Both `*_names` map an id to a name, or to "".

    1. An id that is stored exactly as written is that person.
    2. An id with the key of exactly one stored person whose name does not conflict is that person.
    3. Any other id with a stored key, or one typo from a stored id with the same name, is a
       question. `answers` maps it to one of the candidates, or to itself for a new person.
    4. The other ids are new people. Spellings of one key with no conflicting name are one person.

    With `one_row_per_person`, rule 3 leaves out the stored people whom the file also lists.
    `former_ids` maps the id of a merged duplicate to the stored id. Rule 3 asks about it too.
    """
    resolved = {file_id: file_id for file_id in file_names if file_id in stored_names}
    unknown = {file_id: name for file_id, name in file_names.items() if file_id not in resolved}
    if not unknown:
        return IdentifierResolution(resolved, {})

    index = _StoredIndex(stored_names)
    for file_id, name in unknown.items():
        if len(matches := index.find_equivalent(file_id, name)) == 1:
            resolved[file_id] = matches[0]

    listed_ids = set(resolved.values()) if one_row_per_person else set()
    merged_ids = defaultdict(set)
    for former_id, stored_id in (former_ids or {}).items():
        merged_ids[normalize_identifier(former_id)].add(stored_id)
    questions, new_names = {}, {}
    for file_id, name in unknown.items():
        if file_id in resolved:
            continue
        similar_ids = index.find_similar(file_id, name) - listed_ids
        if candidates := sorted(
            similar_ids.union(merged_ids.get(normalize_identifier(file_id), ()))
        ):
            questions[file_id] = candidates
        if answers.get(file_id) in candidates:
            resolved[file_id] = answers[file_id]
        elif not candidates or answers.get(file_id) == file_id:
            new_names[file_id] = name
    return IdentifierResolution(resolved | _choose_spellings(new_names, stored_names), questions)


def find_duplicate_pairs(stored_names: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Yield each pair of ids that `resolve_identifiers` would match or ask about, sorted."""
    ids = list(stored_names)
    owners, hashes = _hash_signatures(stored_names)
    # With the owner in the low bits of each hash, a plain sort replaces a slower `argsort`.
    owner_mask = np.uint64((1 << len(ids).bit_length()) - 1)
    hashes &= ~owner_mask
    packed = np.sort(hashes | owners.astype(np.uint64))
    sorted_owners, sorted_hashes = (packed & owner_mask).astype(np.intp), packed & ~owner_mask
    repeats = np.flatnonzero(sorted_hashes[1:] == sorted_hashes[:-1])
    # Only people who share a hash are compared, so that few signatures are built as strings.
    for owner in np.flatnonzero(np.bincount(sorted_owners[np.append(repeats, repeats + 1)])):
        stored_id = ids[owner]
        own_hashes = hashes[slice(*owners.searchsorted([owner, owner + 1]))]
        starts, ends = (sorted_hashes.searchsorted(own_hashes, side) for side in ("left", "right"))
        spans = map(slice, starts, ends, strict=True)
        others = {ids[other] for span in spans for other in sorted_owners[span]}
        index = _StoredIndex({other: stored_names[other] for other in others if stored_id < other})
        for other_id in sorted(index.find_similar(stored_id, stored_names[stored_id])):
            yield stored_id, other_id


def _hash_signatures(stored_names: Mapping[str, str]) -> tuple[np.ndarray, np.ndarray]:
    """Return ascending indexes into `stored_names`, and a hash for each.

    A person has a hash of their key and, if they have a name, of it with each typo signature.
    """
    keys = list(map(normalize_identifier, stored_names))
    name_hashes = _hash_texts(map(_normalize_name, stored_names.values()))
    joined_keys = "\n".join(keys)  # no key contains white space
    non_digits = "".join(_NON_DIGITS.findall("".join(set(joined_keys) - {"\n"})))
    digits = joined_keys.translate(str.maketrans("", "", non_digits)).split("\n")[: len(keys)]
    digit_hashes = _hash_texts([text.lstrip("0") for text in digits])
    deletion_hashes, is_distinct = _hash_deletions(keys)
    (blank_hash,) = _hash_texts([""])
    hashes = np.vstack([_hash_texts(keys), digit_hashes, deletion_hashes])
    hashes[1:] += name_hashes
    is_used = np.vstack([np.ones(len(keys), bool), digit_hashes != blank_hash, is_distinct])
    is_used[1:] &= name_hashes != blank_hash
    return np.arange(len(keys)).repeat(is_used.sum(axis=0)), hashes.T[is_used.T]


def _hash_texts(texts: Iterable[str]) -> np.ndarray:
    return np.fromiter(map(hash, texts), np.int64).view(np.uint64)


def _hash_deletions(keys: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the hashes of `keys` with one character deleted, and a mask of the distinct ones.

    Both have the shape (position, key). Deleting at a position past its end gives the whole key.
    """
    width = min(max(map(len, keys), default=0), _TYPO_CHECK_LENGTHS[-1]) + 1
    codes = np.array(keys, f"U{width}").view(np.uint32).reshape(-1, width).T.astype(np.uint64, "C")
    powers = np.full((width, 1), _HASH_BASE, np.uint64).cumprod(axis=0)
    # The hash is the sum of code * power. From the deleted position on, each code is the next one.
    steps = np.diff(codes, axis=0, append=np.uint64(0))
    hashes = (codes * powers).sum(axis=0) + (steps * powers)[::-1].cumsum(axis=0)[::-1]
    is_distinct = steps != 0  # deleting any character of a run gives the same string
    is_distinct[-1] = True
    return hashes, is_distinct


class _StoredIndex:
    """Stored ids by key, and by name and typo signature."""

    def __init__(self, stored_names: Mapping[str, str]) -> None:
        self._names = {stored_id: _normalize_name(name) for stored_id, name in stored_names.items()}
        self._ids_by_key: dict[str, list[str]] = defaultdict(list)
        self._ids_by_name: dict[str, list[str]] = defaultdict(list)
        self._signatures_by_name: dict[str, dict[str, set[str]]] = {}
        for stored_id, name in self._names.items():
            self._ids_by_key[normalize_identifier(stored_id)].append(stored_id)
            self._ids_by_name[name].append(stored_id)

    def find_equivalent(self, file_id: str, name: str) -> list[str]:
        """Return the stored ids that have the key of `file_id` and no conflicting name."""
        return [
            stored_id
            for stored_id in self._ids_by_key.get(normalize_identifier(file_id), [])
            if not names_conflict(name, self._names[stored_id])
        ]

    def find_similar(self, file_id: str, name: str) -> set[str]:
        """Return the stored ids that have the key of `file_id`, or its name and a typo in it."""
        similar = set(self._ids_by_key.get(normalize_identifier(file_id), []))
        name = _normalize_name(name)
        if name and name in self._ids_by_name:
            ids_by_signature = self._index_signatures(name)
            for signature in _list_typo_signatures(file_id):
                similar |= ids_by_signature.get(signature, set())
        return similar

    def _index_signatures(self, name: str) -> dict[str, set[str]]:
        if name not in self._signatures_by_name:
            ids_by_signature: dict[str, set[str]] = defaultdict(set)
            self._signatures_by_name[name] = ids_by_signature
            for stored_id in self._ids_by_name[name]:
                for signature in _list_typo_signatures(stored_id):
                    ids_by_signature[signature].add(stored_id)
        return self._signatures_by_name[name]


def _list_typo_signatures(identifier: str) -> set[str]:
    """Return strings of which two ids share one if they differ by a typo or only by a prefix.

    Deleting one character from each id equalizes a substitution or a transposition, and deleting
    one from either id equalizes an insertion. The digits alone equalize T002, T2 and 002.
    """
    key = normalize_identifier(identifier)
    signatures = {key}
    if len(key) in _TYPO_CHECK_LENGTHS:
        signatures.update(key[:index] + key[index + 1 :] for index in range(len(key)))
    if digits := _NON_DIGITS.sub("", key).lstrip("0"):
        signatures.add(f"#{digits}")
    return signatures


def _choose_spellings(
    new_names: Mapping[str, str], stored_names: Mapping[str, str]
) -> dict[str, str]:
    """Map each new id to the spelling to store: the longest one, without stray punctuation."""
    stripped_ids = {file_id: _strip_identifier(file_id) for file_id in new_names}
    spellings: dict[str, str] = {}
    first_of_key: dict[str, str] = {}
    for file_id in sorted(new_names, key=lambda text: (-len(stripped_ids[text]), len(text), text)):
        first = first_of_key.setdefault(normalize_identifier(file_id), file_id)
        if first != file_id and not names_conflict(new_names[first], new_names[file_id]):
            spellings[file_id] = spellings[first]
            continue
        stripped = stripped_ids[file_id]
        is_taken = first != file_id or stripped in stored_names
        spellings[file_id] = file_id if is_taken else stripped
    return spellings


def _strip_identifier(text: str) -> str:
    if text.isascii() and text.isalnum():
        return text
    compact = _IGNORED_CHARACTERS.sub("", unicodedata.normalize("NFKC", text))
    return compact.strip(_STRAY_PUNCTUATION) or compact


def _normalize_name(name: str) -> str:
    return "".join(name.casefold().split())


def names_conflict(first: str, second: str) -> bool:
    """Return True if both names are given and differ by more than case and white space."""
    return bool(first and second) and _normalize_name(first) != _normalize_name(second)
