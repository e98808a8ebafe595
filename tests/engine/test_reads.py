import asyncio

from reconcilers.engine.reads import SharedReader
from reconcilers.model.objects import BUILT_IN, NAMESPACE
from reconcilers.model.queries import Query


class Slow:
    def __init__(self):
        self.asked, self.answer = 0, asyncio.Event()

    async def list(self, resource, query):
        self.asked += 1
        await self.answer.wait()
        return ["listed"]


def test_a_reader_that_gives_up_does_not_cancel_the_others():
    async def read_twice():
        shared = SharedReader(slow := Slow())
        impatient, patient = (asyncio.create_task(shared.list(BUILT_IN[NAMESPACE], Query())) for _ in range(2))
        await asyncio.sleep(0)
        impatient.cancel()
        await asyncio.wait([impatient])
        slow.answer.set()
        return await patient, slow.asked

    assert asyncio.run(read_twice()) == (["listed"], 1)
