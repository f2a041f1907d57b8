// What a live test needs of its worker's control plane. `expect.poll` waits for up to a minute in these tests.
import { randomBytes } from 'node:crypto';
import { afterAll, inject, vi } from 'vitest';
import { connect } from '../../src/cluster/kube/connect.ts';
import type { Address } from '../../src/cluster/port.ts';
import { splitApiVersion } from '../../src/model/object.ts';
import { readAuditLog, type AuditedWrite } from './audit-log.ts';

export const plane = inject('controlPlanes')[Number(process.env.VITEST_POOL_ID) - 1];
export const { cluster } = await connect({ kubeconfig: plane.kubeconfig });
afterAll(() => cluster.close());

/** Repeats a step until it stops throwing, and gives its result. */
export function eventually<T>(step: () => T | Promise<T>, timeout = 60_000): Promise<T> {
  return vi.waitFor(step, { timeout, interval: 50 });
}

export function freshName(prefix = 'test'): string {
  return `${prefix}-${randomBytes(4).toString('hex')}`;
}

export async function addressOf(apiVersion: string, kind: string, namespace: string, name: string): Promise<Address> {
  const type = await cluster.resolve({ ...splitApiVersion(apiVersion), kind });
  if (!type) throw new Error(`${kind} is not served in ${apiVersion}`);
  return { type, namespace, name };
}

/** A new namespace, once it has the account that its pods need. It goes with the control plane. */
export async function freshNamespace(prefix?: string): Promise<string> {
  const name = freshName(prefix);
  const body = { apiVersion: 'v1', kind: 'Namespace', metadata: { name } };
  await cluster.create(await addressOf('v1', 'Namespace', '', name), body, { manager: 'test' });
  const account = await addressOf('v1', 'ServiceAccount', name, 'default');
  await eventually(async () => {
    if (!(await cluster.get(account))) throw new Error(`Namespace ${name} has no default account`);
  });
  return name;
}

export function auditedWrites(): AuditedWrite[] {
  return readAuditLog(plane.auditLog);
}
