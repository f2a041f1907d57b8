// One controller, under the RBAC that `manifests` prints. Each test has a namespace of its own.
import { afterAll, describe, expect, vi } from 'vitest';
import { scenarios } from './scenarios.ts';
import { installShard } from './stage.ts';

vi.setConfig({ maxConcurrency: 12 });
const shard = await installShard(['--allow-local-git']);
const controller = shard.start();
await controller.logged('Leading');
afterAll(async () => {
  expect(controller.logs().filter(({ level }) => level === 'error')).toEqual([]);
  expect((await controller.stop()).code).toBe(0);
});

describe.concurrent("Eno's scenarios", () => scenarios(shard));
