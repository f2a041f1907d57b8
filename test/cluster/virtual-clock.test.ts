import { expect, test } from 'vitest';
import { VirtualClock } from '../../src/cluster/embedded/virtual-clock.ts';
import { sleep } from '../../src/model/clock.ts';

test('timers fire in order of time, and then of creation', async () => {
  const clock = new VirtualClock(0);
  const delays = Array.from({ length: 200 }, (_, index) => (index * 37) % 50);
  const fired = [];
  delays.forEach((delay, index) => clock.after(delay, () => fired.push([clock.now(), index])));
  await clock.run(sleep(clock, 50));
  expect(fired).toEqual(delays.map((delay, index) => [delay, index]).sort((a, b) => a[0] - b[0]));
});

test('time stands still while microtasks remain, and stops with the work', async () => {
  const clock = new VirtualClock(0);
  clock.after(1, () => {});
  const work = async () => {
    for (let step = 0; step < 1000; step++) await Promise.resolve();
    return clock.now();
  };
  expect(await clock.run(work())).toBe(0);
  expect(clock.now()).toBe(0);
});

test('work that waits for nothing is an error, and a cancelled timer takes no time', async () => {
  const clock = new VirtualClock(0);
  await expect(clock.run(new Promise((resolve) => clock.after(10, resolve)()))).rejects.toThrow('nothing is left');
  expect(clock.now()).toBe(0);
});

test('a failure of the work is passed on', async () => {
  const clock = new VirtualClock();
  await expect(clock.run(sleep(clock, 3_600_000).then(() => Promise.reject(new Error('late'))))).rejects.toThrow(
    'late',
  );
});
