import { join } from 'node:path';
import { afterAll, expect } from 'vitest';
import { folderWith, startTideway } from '../cli.ts';
import { healthy, runPods } from '../control-plane/kubelet.ts';
import { auditedWrites, cluster, eventually, freshName, freshNamespace, plane } from '../control-plane/live.ts';
import { startProxy } from '../faults/proxy.ts';
import { asYaml } from './objects.ts';

const GROUPS: Record<string, string> = {
  Deployment: 'apps',
  StatefulSet: 'apps',
  Job: 'batch',
  Lease: 'coordination.k8s.io',
  CustomResourceDefinition: 'apiextensions.k8s.io',
};
const stoppers: (() => void)[] = [];
afterAll(() => stoppers.forEach((stop) => stop()));

/** Objects, the files of a folder, or a path. */
export type Source = unknown[] | Record<string, string> | string;

/** One stack on the shared control plane, in a namespace of its own, driven through the command line. */
export class LiveStack {
  constructor(
    readonly namespace = freshName(),
    readonly name = 'app',
  ) {}

  /** With a namespace that is there already, and is not the stack's to delete. */
  static async create(): Promise<LiveStack> {
    return new LiveStack(await freshNamespace());
  }

  start(command: string, ...flags: string[]) {
    return startTideway([command, this.name, '-n', this.namespace, ...flags], {
      env: { KUBECONFIG: plane.kubeconfig },
    });
  }

  run(command: string, ...flags: string[]) {
    return this.start(command, ...flags).finished;
  }

  startApply(source: Source, ...flags: string[]) {
    return this.start('apply', '-f', pathOf(source), '--timeout', '150s', ...flags);
  }

  apply(source: Source, ...flags: string[]) {
    return this.startApply(source, ...flags).finished;
  }

  async status(): Promise<any> {
    return JSON.parse((await this.run('status', '--format', 'json')).stdout);
  }

  async runPods(decide = healthy) {
    const kubelet = await runPods(cluster, this.namespace, decide);
    stoppers.push(kubelet.stop);
    return kubelet;
  }

  /** `type` is `Kind` or `Kind.group`. */
  async address(type: string, name = '') {
    const [kind, ...group] = type.split('.');
    const found = await cluster.resolve({ kind, group: group.join('.') || (GROUPS[kind] ?? '') });
    return found && { type: found, namespace: this.namespace, name };
  }

  async get(type: string, name: string): Promise<any> {
    const address = await this.address(type, name);
    return address && cluster.get(address);
  }

  /** Waits until the object is there and passes the test. */
  awaitObject(type: string, name: string, test: (live: any) => unknown = () => true): Promise<any> {
    return eventually(async () => {
      const live = await this.get(type, name);
      if (!live || !test(live)) throw new Error(`${type} ${name} is not there, or not as expected`);
      return live;
    }, 150_000);
  }

  async names(type: string): Promise<string[]> {
    const { items } = await cluster.list({ ...(await this.address(type))!, metadataOnly: true });
    return items.map(({ metadata }) => metadata.name).filter((name) => name !== 'kube-root-ca.crt');
  }

  async create(body: any, manager = 'test'): Promise<any> {
    const type = body.apiVersion.includes('/') ? `${body.kind}.${body.apiVersion.split('/')[0]}` : body.kind;
    return cluster.create((await this.address(type, body.metadata.name))!, body, { manager });
  }

  async patch(type: string, name: string, patch: any, options = {}): Promise<any> {
    return cluster.patch((await this.address(type, name))!, patch, { manager: 'test', ...options });
  }

  annotate(type: string, name: string, annotations: Record<string, string | null>): Promise<any> {
    return this.patch(type, name, { metadata: { annotations } });
  }

  /** The UID of an object that is there and not being deleted. */
  async uidOf(type: string, name: string): Promise<string | undefined> {
    const { uid, deletionTimestamp } = (await this.get(type, name))?.metadata ?? {};
    return deletionTimestamp ? undefined : uid;
  }

  async planJson(source: Source, ...flags: string[]): Promise<any> {
    const { stdout, stderr } = await this.run('plan', '-f', pathOf(source), '--format', 'json', ...flags);
    if (!stdout) throw new Error(stderr);
    return JSON.parse(stdout);
  }

  /** The flags that send a run through a proxy, which may refuse or lose any request. */
  async through(judge: Parameters<typeof startProxy>[1]): Promise<string[]> {
    const proxy = await startProxy(plane, judge);
    stoppers.push(proxy.stop);
    return ['--kubeconfig', join(folderWith({ kubeconfig: proxy.kubeconfigFor() }), 'kubeconfig')];
  }

  async remove(type: string, name: string) {
    return cluster.delete((await this.address(type, name))!, { propagation: 'Background' });
  }

  /** Tideway's and the test's successful writes in the namespace, as `verb resource/name`, without the ledger's. */
  async writes(): Promise<string[]> {
    const marker = freshName('marker');
    await this.remove('ConfigMap', marker);
    const all = await eventually(() => {
      const writes = auditedWrites().filter(({ namespace, user }) => namespace === this.namespace && user === 'admin');
      if (!writes.some(({ name }) => name === marker)) throw new Error('The audit log lags');
      return writes;
    });
    return all
      .filter(
        ({ name, status, dryRun, subresource }) =>
          !name.startsWith('tideway.') && status < 300 && !dryRun && !subresource,
      )
      .map(
        ({ verb, resource, name, uri }) =>
          `${verb === 'patch' && uri.includes('fieldManager=tideway') ? 'apply' : verb} ${resource}/${name}`,
      );
  }
}

export function pathOf(source: Source): string {
  if (typeof source === 'string') return source;
  return folderWith(Array.isArray(source) ? { 'app.yaml': asYaml(source) } : source);
}

export function failing(code: number, stream: 'stdout' | 'stderr', text: RegExp) {
  return { code, [stream]: expect.stringMatching(text) };
}
