from hypothesis import given
from hypothesis import strategies as st

from dxbuild.cache.remote.action_result import unwrap, wrap

KEY, ENTRY = b"k" * 32, b"e" * 200
# Written by Google's protobuf library: stdout_raw, and then exit_code and execution_metadata.worker.
ACTION_RESULT = (
    bytes.fromhex("2ae801ba66c60ced73275faac8ca4cf775066796c402b415460195de15c5c89cba2ec6") + ENTRY
)
EXIT_CODE, WORKER = bytes.fromhex("20ac02"), bytes.fromhex("4a0d0a0b") + b"127.0.0.1:5"


def test_an_entry_is_what_protobuf_writes():
    assert wrap(KEY, ENTRY) == ACTION_RESULT


def test_fields_that_a_server_adds_are_passed_over():
    assert unwrap(KEY, EXIT_CODE + ACTION_RESULT + WORKER) == ENTRY
    assert unwrap(KEY, WORKER + ACTION_RESULT) == ENTRY


def test_any_damage_is_noticed():
    assert unwrap(b"another key", ACTION_RESULT) is None
    for at, byte in enumerate(ACTION_RESULT):
        assert unwrap(KEY, ACTION_RESULT[:at]) is None
        assert unwrap(KEY, ACTION_RESULT[:at] + bytes([byte ^ 16]) + ACTION_RESULT[at + 1 :]) in (None, ENTRY)


@given(st.binary(max_size=300))
def test_entries_come_back_and_noise_does_not(data):
    assert unwrap(KEY, wrap(KEY, data)) == data
    assert unwrap(KEY, data) is None
