// What the command line takes from its process. The bundler gives it these instead, so that many commands can run at
// once in one process, each with its own output, exit code, cluster and clock.
import { AsyncLocalStorage, AsyncResource } from 'node:async_hooks';
import { format } from 'node:util';
import type { Cluster } from '../../src/cluster/port.ts';
import type { Clock } from '../../src/model/clock.ts';

export * from '../../src/model/clock.ts';
export * from '../../src/cluster/kube/connect.ts';

export interface Environment {
  readonly cluster: Cluster;
  readonly clock: Clock;
  stdout: string;
  stderr: string;
  exitCode?: number;
}

export const environments = new AsyncLocalStorage<Environment>();
const current = () => environments.getStore()!;

export const systemClock: Clock = {
  now: () => current().clock.now(),
  after: (milliseconds, callback) => current().clock.after(milliseconds, AsyncResource.bind(callback)),
};

export const connect = async () => ({ cluster: current().cluster, namespace: 'default', context: 'test' });

const streamTo = (name: 'stdout' | 'stderr') => ({ write: (text: string) => (current()[name] += text), on: () => {} });

export const process = {
  env: { ...globalThis.process.env, NO_COLOR: '1' },
  pid: 1,
  stdin: {},
  stdout: streamTo('stdout'),
  stderr: streamTo('stderr'),
  set exitCode(code: number) {
    current().exitCode = code;
  },
  cwd: () => globalThis.process.cwd(),
  uptime: () => 0,
  once: () => {},
  off: () => {},
};

export const console = { error: (...parts: unknown[]) => process.stderr.write(`${format(...parts)}\n`) };
