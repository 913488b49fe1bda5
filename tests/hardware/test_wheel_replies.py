"""Properties of the reply parsers, which see bytes in whatever pieces and company a cable delivers."""

from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drivers.line import BadReply
from drivers.wheels import fw102c, ifw, sutter

fw102c_slot = partial(fw102c.parse_number, "pos?")
ifw_slot = partial(ifw.parse_reply, "[1-9]")
slots = st.integers(1, 9)
moves = st.builds(
    lambda wheel, speed, slot: wheel + 16 * speed + slot, st.sampled_from((0, 128)), st.integers(0, 7), slots
)
scraps = st.sampled_from(
    (
        b"pos?\r",
        b"> ",
        b"\r",
        b"\n",
        b"\n\r",
        b"3",
        b"\xb2",
        b"ER=",
        b"Command error",
        b"\xcc",
        b"\xfc",
        b"\xfd",
        b"5",
    )
)
noise = st.lists(scraps | st.binary(max_size=3), max_size=8).map(b"".join)

replies = st.one_of(
    st.integers(1, 12).map(lambda slot: (fw102c_slot, b"pos?\r%d\r>" % slot, slot)),
    slots.map(lambda slot: (partial(fw102c.parse_reply, f"pos={slot}"), b"pos=%d\r>" % slot, "")),
    slots.map(lambda slot: (ifw_slot, b"%d\n\r" % slot, str(slot))),
    slots.map(lambda slot: (ifw_slot, b"%d\r\n" % slot, str(slot))),
    moves.map(lambda move: (partial(sutter.parse_done, move), bytes([move, 13]), True)),
    moves.map(lambda move: (partial(sutter.parse_done, move), bytes([0, 255, move, 1, 13]), True)),
    moves.map(lambda move: (partial(sutter.parse_done, move), b"\r", True)),
    moves.map(lambda move: (partial(sutter.parse_done, move), bytes([move & 15, 13]), True)),
    st.just((sutter.parse_identity, b"\xfd10-3WA-25WB-NC\r", "10-3WA-25WB-NC")),
    st.tuples(moves, moves).map(
        lambda ab: (
            sutter.parse_status,
            bytes([204, *ab, 252, 0, 172, 13]),
            {"A": ab[0] % 16, "B": ab[1] % 16},
        )
    ),
)


@given(replies, noise)
@settings(max_examples=200)
def test_a_reply_is_read_exactly_when_it_is_complete(case, later):
    parse, reply, meaning = case
    assert [parse(reply[:end]) for end in range(len(reply))] == [None] * len(reply)
    assert parse(reply) == parse(reply + later) == meaning


@given(replies, noise)
@settings(max_examples=400)
def test_any_bytes_give_one_verdict_however_they_are_cut_up(case, received):
    def verdict(part):
        try:
            return case[0](part)
        except BadReply:
            return BadReply

    verdicts = [verdict(received[:end]) for end in range(len(received) + 1)]
    first = next((index for index, found in enumerate(verdicts) if found is not None), len(verdicts))
    assert all(found == verdicts[first] for found in verdicts[first:])


@given(st.integers(1, 12), noise.filter(lambda junk: b"pos?\r" not in junk))
def test_junk_before_the_echo_does_not_change_an_fw102c_slot(slot, junk):
    assert fw102c_slot(junk + b"pos?\r%d\r> " % slot) == slot


@given(
    slots, st.binary(min_size=1, max_size=6).filter(lambda junk: b"\n\r" not in junk and b"\r\n" not in junk)
)
def test_junk_in_an_ifw_line_is_never_read_as_a_slot(slot, junk):
    with pytest.raises(BadReply):
        ifw_slot(junk + b"%d\n\r" % slot)


@given(moves, moves)
def test_another_moves_echo_does_not_confirm_a_sutter_move(sent, echoed):
    if echoed not in (sent, sent & 15):
        with pytest.raises(BadReply):
            sutter.parse_done(sent, bytes([echoed, 13]))


def test_reported_errors_are_put_into_words():
    with pytest.raises(BadReply, match="CMD_ARG_INVALID"):
        fw102c.parse_reply("pos=7", b"pos=7\rCommand error CMD_ARG_INVALID\n> ")
    with pytest.raises(BadReply, match="no 12 V"):
        ifw_slot(b"ER=8\n\r")
