// One controller, under the RBAC that `manifests` prints. Each test has a namespace of its own.
import { afterAll, describe, expect, vi } from 'vitest';
import { freshNamespace } from '../../control-plane/live.ts';
import { charts } from './charts.ts';
import { dayTwoOperations } from './day-two-operations.ts';
import { drift } from './drift.ts';
import { scenarios } from './eno-scenarios.ts';
import { failover } from './failover.ts';
import { isolation } from './isolation.ts';
import { sources } from './sources.ts';
import { tenancy } from './tenancy.ts';
import { installShard } from './test-namespace.ts';

vi.setConfig({ maxConcurrency: 12 });
const trusted = await freshNamespace('trusted');
const shard = await installShard(['--allow-local-git', `--trust-namespace=${trusted}`]);
const controller = shard.start();
await controller.logged('Leading');
afterAll(async () => {
  expect(controller.logs().filter(({ level }) => level === 'error')).toEqual([]);
  expect((await controller.stop()).code).toBe(0);
});

// In one suite, so that the slow ones wait side by side.
describe.concurrent('the Composition controller', () => {
  failover();
  isolation(shard);
  dayTwoOperations(shard);
  drift(shard);
  tenancy(shard, trusted);
  sources(shard, controller.logs);
  charts(shard, controller.logs);
  scenarios(shard);
});
