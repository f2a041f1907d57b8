import { expect, test } from 'vitest';
import { VirtualClock } from '../../src/cluster/embedded/virtual-clock.ts';
import { FairSemaphore } from '../../src/controller-runtime/fair-semaphore.ts';
import { sleep } from '../../src/model/clock.ts';

function slotsOf(count: number) {
  const clock = new VirtualClock();
  const [slots, start, log] = [new FairSemaphore(clock, count, 1000), clock.now(), [] as string[]];
  const add = (tenant: string, duration: number, signal = new AbortController().signal) =>
    void slots
      .run({ tenant, signal }, () => (log.push(`${tenant}@${clock.now() - start}`), sleep(clock, duration)))
      .catch(() => log.push(`${tenant} gave up`));
  return { add, log, pass: (time: number) => clock.run(sleep(clock, time)) };
}

test('tenants take turns', async () => {
  const { add, log, pass } = slotsOf(1);
  for (const tenant of 'aaaab') add(tenant, 100);
  await pass(1000);
  expect(log).toEqual(['a@0', 'a@100', 'b@200', 'a@300', 'a@400']);
});

test('work that hangs gives its slot up after a turn, and frees no second one when it ends', async () => {
  const { add, log, pass } = slotsOf(1);
  add('a', 1100);
  for (const tenant of 'bc') add(tenant, 500);
  await pass(3000);
  expect(log).toEqual(['a@0', 'b@1000', 'c@1500']);
});

test('a tenant with much work that hangs holds up only its own', async () => {
  const { add, log, pass } = slotsOf(8);
  for (let index = 0; index < 100; index++) add('a', 60_000);
  await pass(30_000);
  add('b', 1);
  await pass(1);
  expect([log.length, log.at(-1)]).toEqual([41, 'b@30000']);
});

test('work that is cancelled while it waits never starts', async () => {
  const { add, log, pass } = slotsOf(1);
  const stop = new AbortController();
  add('a', 100);
  add('b', 100, stop.signal);
  add('c', 100);
  await pass(50);
  stop.abort();
  await pass(1000);
  expect(log).toEqual(['a@0', 'b gave up', 'c@100']);
});
