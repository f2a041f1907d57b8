// Installs what `tideway manifests` prints, and runs the controller as the account that it names.
import { execFile } from 'node:child_process';
import { loadAll } from 'js-yaml';
import { expect, vi } from 'vitest';
import { folderWith, kubeconfigLike, startTideway, tideway } from '../cli.ts';
import { findProgram } from '../control-plane/programs.ts';

/** Each test file has its own, since kubectl remembers kinds that an earlier file has deleted. */
const discoveryCache = folderWith({});

/** Gives standard output, or throws standard error. */
export function kubectl(kubeconfig: string, args: string[], input = ''): Promise<string> {
  return new Promise((resolve, reject) => {
    const flags = [`--kubeconfig=${kubeconfig}`, `--cache-dir=${discoveryCache}`];
    const child = execFile(
      findProgram('kubectl'),
      [...flags, ...args],
      { maxBuffer: 1 << 26 },
      (error, stdout, stderr) => (error ? reject(new Error(stderr)) : resolve(stdout)),
    );
    child.stdin!.on('error', () => {}).end(input);
  });
}

/** `flags` go to `manifests`. The controller then gets the arguments of the Deployment that was printed. */
export async function install(
  adminKubeconfig: string,
  namespace: string,
  flags: string[] = [],
  adjust?: (container) => void,
) {
  const printed = await tideway(['manifests', '-n', namespace, ...flags]);
  expect(printed).toMatchObject({ code: 0, stderr: '' });
  const admin = (args: string[], input?: string) => kubectl(adminKubeconfig, args, input);
  const objects = loadAll(printed.stdout);
  const definitions = objects.filter(({ kind }) => kind === 'CustomResourceDefinition');
  const { spec, metadata } = objects.find(({ kind }) => kind === 'Deployment');
  const { serviceAccountName, containers } = spec.template.spec;
  adjust?.(containers[0]);
  const input = adjust ? JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects }) : printed.stdout;
  await admin(['apply', '--server-side', '--force-conflicts', '-f', '-'], input);
  const [token] = await Promise.all([
    admin(['create', 'token', '-n', namespace, serviceAccountName]),
    vi.waitFor(
      () => admin(['get', '--raw', `/apis/tideway.dev/v1alpha1/${definitions.at(-1).spec.names.plural}`]),
      30_000,
    ),
  ]);
  const kubeconfig = kubeconfigLike(adminKubeconfig, { token: token.trim() });
  const args = containers[0].args.map((arg: string) => arg.replace(/^--listen=.*/, '--listen=127.0.0.1:0'));
  return {
    objects,
    kubeconfig,
    /** Also the name of the Lease. */
    name: metadata.name as string,
    user: `system:serviceaccount:${namespace}:${serviceAccountName}`,
    start: (...more: string[]) => runController([...args, `--kubeconfig=${kubeconfig}`, ...more]),
  };
}

export function runController(args: string[]) {
  const { child, sofar, finished } = startTideway(args);
  const logs = () =>
    sofar.stderr
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  const logged = (message: string) =>
    vi.waitFor(
      () =>
        logs().find((entry) => entry.message === message) ??
        Promise.reject(new Error(`No "${message}" in:\n${sofar.stderr}`)),
      { timeout: 60_000, interval: 20 },
    );
  return {
    child,
    finished,
    logs,
    logged,
    async get(path: string) {
      const response = await fetch(`http://127.0.0.1:${(await logged('Starting')).port}${path}`);
      return { status: response.status, text: await response.text() };
    },
    stop(signal: NodeJS.Signals = 'SIGTERM') {
      child.kill(signal);
      return finished;
    },
  };
}
