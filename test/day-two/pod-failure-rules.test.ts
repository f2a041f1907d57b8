import { expect, test } from 'vitest';
import { isPermanentFailure } from '../../src/engine/monitor/pod-failure-rules.ts';

const NOW = Date.parse('2026-01-01T00:10:00Z');
const crash = (restarts: number, secondsAgo = 5) => ({
  reason: 'CrashLoopBackOff',
  message: '',
  restarts,
  lastExit: { finishedAt: new Date(NOW - secondsAgo * 1000).toISOString() },
});
const pull = (message: string) => ({ reason: 'ErrImagePull', message, restarts: 0 });

test.for([
  ['two crashes', crash(2), {}, false],
  ['three crashes', crash(3), {}, true],
  ['three crashes while something else starts', crash(3), { othersAreComing: true }, false],
  ['six crashes while something else starts', crash(6), { othersAreComing: true }, true],
  ['no crash since something else came up', crash(9, 60), { lastProgress: NOW - 30_000 }, false],
  ['a registry that is briefly down', pull('i/o timeout'), {}, false],
  ['a registry that stays down', pull('i/o timeout'), { since: NOW - 20_000 }, true],
  ['an image that does not exist', pull('shop:2: not found'), {}, true],
] as const)('%s', ([, trouble, circumstances, expected]) => {
  const usual = { now: NOW, since: NOW - 5000, lastProgress: NOW - 100_000, othersAreComing: false };
  expect(isPermanentFailure(trouble, { ...usual, ...circumstances })).toBe(expected);
});
