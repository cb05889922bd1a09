from functools import partial

import trio
import trio.testing

from tutorium.responses.listeners import Listeners


async def test_a_cancelled_listener_hears_no_more_even_within_one_notice():
    listeners, scopes, heard = Listeners(), [trio.CancelScope() for _ in range(3)], []

    def hear(number):
        heard.append(number)
        scopes[0].cancel()
        scopes[1].cancel()
        return False

    async def listen(number):
        with scopes[number]:
            await listeners.listen(partial(hear, number))

    async with trio.open_nursery() as nursery:
        for number in range(3):
            nursery.start_soon(listen, number)
            await trio.testing.wait_all_tasks_blocked()
        listeners.notify()
    assert heard == [0, 2]
    assert [scope.cancelled_caught for scope in scopes] == [True, True, False]
