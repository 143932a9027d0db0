"""Walk the records of an LLVM bitstream. Knows blocks and abbreviations, but not what records mean."""

import binascii
from collections import defaultdict
from collections.abc import Container, Iterator

from dxbuild.errors import ContainerError, damaged

_MAGIC = b"BC\xc0\xde"
_END_BLOCK, _ENTER_BLOCK, _DEFINE_ABBREVIATION, _UNABBREVIATED, _FIRST_ABBREVIATION = range(5)
_LITERAL, _FIXED, _VBR, _ARRAY, _CHAR6, _BLOB = range(6)
_BLOCK_INFO = 0
_CHARACTERS = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"
_BASE64 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_MAX_DEPTH = 8
_MOST_BITS = 70
_TOO_LONG, _CUT_SHORT = "a number in the bitcode has over 64 bits", "the bitcode is cut short"
_WINDOW = 256  # bits that are taken at once; shifting a much longer integer is slow

Abbreviation = list[tuple[int, int]]


class Bitstream:
    """`start` is where `data` lies in `part`, for messages."""

    def __init__(self, data: bytes, part: str, start: int) -> None:
        self._data, self._part, self._start = data, part, start
        self._position, self._end = 0, 8 * len(data)
        # A literal operand takes no bits, so a few bytes could otherwise stand for any amount of work.
        self._operands_left = 16 * len(data)
        self._shared: dict[int, list[Abbreviation]] = defaultdict(list)
        self._sixes = [_in_sixes(data, skipped) for skipped in range(6)]

    def fail(self, problem: str) -> ContainerError:
        return damaged(f"part {self._part}, offset {self._start + self._position // 8:#x}: {problem}")

    def records(self, blocks: Container[int]) -> Iterator[tuple[int, int, list[int]]]:
        """Yield the block, code and operands of each record in `blocks`. Other blocks are skipped whole."""
        if not self._data.startswith(_MAGIC):
            raise self.fail("this is not LLVM bitcode")
        self._position = 8 * len(_MAGIC)
        if self._fixed(2) != _ENTER_BLOCK:
            raise self.fail("the bitcode has no module")
        return self._block(blocks, 0)

    def _block(self, blocks: Container[int], depth: int) -> Iterator[tuple[int, int, list[int]]]:
        block, width = self._vbr(8), self._vbr(4)
        self._align()
        words = self._fixed(32)
        if block != _BLOCK_INFO and block not in blocks:
            self._position += 32 * words
            return
        if depth > _MAX_DEPTH or not 2 <= width <= 32:
            raise self.fail("a block of the bitcode is malformed")
        self._spend(len(self._shared[block]))
        abbreviations = defining = self._shared[block].copy()
        while (kind := self._fixed(width)) != _END_BLOCK:
            if kind == _ENTER_BLOCK:
                yield from self._block(blocks, depth + 1)
                continue
            if kind == _DEFINE_ABBREVIATION:
                defining.append(self._abbreviation())
                continue
            if kind == _UNABBREVIATED:
                code, count = self._vbr6s(2)
                record = [code, *self._vbr6s(count)]
            elif kind - _FIRST_ABBREVIATION < len(abbreviations):
                record = self._abbreviated(abbreviations[kind - _FIRST_ABBREVIATION])
            else:
                record = []
            if not record:
                raise self.fail("a record of the bitcode has an unknown abbreviation")
            if block != _BLOCK_INFO:
                yield block, record[0], record[1:]
            elif record[0] == 1 and len(record) > 1:
                defining = self._shared[record[1]]
        self._align()

    def _abbreviation(self) -> Abbreviation:
        operands = []
        for _ in range(self._vbr(5)):
            if self._fixed(1):
                operands.append((_LITERAL, self._vbr(8)))
                continue
            encoding = self._fixed(3)
            width = self._vbr(5) if encoding in (_FIXED, _VBR) else 0
            if not _FIXED <= encoding <= _BLOB or width > 64:
                raise self.fail("an abbreviation in the bitcode is malformed")
            operands.append((_LITERAL, 0) if encoding in (_FIXED, _VBR) and not width else (encoding, width))
        return operands

    def _abbreviated(self, abbreviation: Abbreviation) -> list[int]:
        self._spend(len(abbreviation))
        record: list[int] = []
        for encoding, width in abbreviation:
            if encoding == _ARRAY:
                return record + self._array(*abbreviation[-1], self._spend(self._vbr(6)))
            record.append(self._scalar(encoding, width))
        return record

    def _array(self, encoding: int, width: int, count: int) -> list[int]:
        if encoding == _FIXED:
            return self._fixeds(width, count)
        if encoding == _CHAR6:
            return [_CHARACTERS[number] for number in self._fixeds(6, count)]
        if (encoding, width) == (_VBR, 6):
            return self._vbr6s(count)
        return [self._scalar(encoding, width) for _ in range(count)]

    def _scalar(self, encoding: int, width: int) -> int:
        if encoding == _FIXED:
            return self._fixed(width)
        if encoding == _CHAR6:
            return _CHARACTERS[self._fixed(6)]
        if encoding == _VBR:
            return self._vbr(width)
        if encoding == _LITERAL:
            return width
        raise self.fail("the bitcode is of a later LLVM than DXIL's 3.7")

    def _spend(self, operands: int) -> int:
        self._operands_left -= operands
        if self._operands_left < 0:
            raise self.fail("the bitcode claims more operands than it can hold")
        return operands

    def _fixed(self, width: int) -> int:
        position = self._position
        if position + width > self._end:
            raise self.fail(_CUT_SHORT)
        self._position = position + width
        window = int.from_bytes(self._data[position >> 3 : position + width + 7 >> 3], "little")
        return window >> (position & 7) & (1 << width) - 1

    def _fixeds(self, width: int, count: int) -> list[int]:
        if width == 8:
            return list(self._fixed(8 * count).to_bytes(count, "little"))
        values: list[int] = []
        mask = (1 << width) - 1
        while len(values) < count:
            bits = width * min(count - len(values), _WINDOW // width)
            window = self._fixed(bits)
            values += [window >> shift & mask for shift in range(0, bits, width)]
        return values

    def _vbr(self, width: int) -> int:
        """Read a number that is stored in chunks of `width` bits, whose top bit says that more follow."""
        more, value, shift = 1 << width - 1, 0, 0
        while (chunk := self._fixed(width)) >= more:
            value |= chunk - more << shift
            shift += width - 1 or 1
            if shift >= _MOST_BITS:
                raise self.fail(_TOO_LONG)
        return value | chunk << shift

    def _vbr6s(self, count: int) -> list[int]:
        """As `_vbr(6)`, `count` times. Nearly all of a module's numbers are stored so."""
        start, skipped = divmod(self._position, 6)
        chunks = self._sixes[skipped]
        values: list[int] = []
        value = shift = 0
        while missing := count - len(values):
            window = chunks[start : start + missing]  # each number has at least one chunk
            if not window:
                raise self.fail(_CUT_SHORT)
            start += len(window)
            for chunk in window:
                if chunk < 32:
                    values.append(value | chunk << shift)
                    value = shift = 0
                else:
                    value |= chunk - 32 << shift
                    shift += 5
                    if shift >= _MOST_BITS:
                        raise self.fail(_TOO_LONG)
        self._position = 6 * start + skipped
        return values

    def _align(self) -> None:
        self._position += -self._position % 32


def _in_sixes(data: bytes, skipped: int) -> bytes:
    """Return a byte for each six bits of `data`, after the first `skipped`. Base64 does the cutting."""
    bits = int.from_bytes(data, "little") >> skipped
    text = binascii.b2a_base64(bits.to_bytes(3 * (len(data) // 3 + 1), "big"), newline=False)
    lowest_first = text.translate(bytes.maketrans(_BASE64, bytes(range(64))))[::-1]
    return lowest_first[: max(0, 8 * len(data) - skipped) // 6]
