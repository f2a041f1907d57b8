import { execFile } from 'node:child_process';
import { resolve } from 'node:path';
import { promisify } from 'node:util';
import { folderWith } from '../cli.ts';
import { findProgram } from '../control-plane/control-plane.ts';
import { healthy, type PodFate } from '../control-plane/kubelet.ts';
import { auditedWrites, cluster, freshNamespace, plane } from '../control-plane/live.ts';
import { LiveStack, pathOf, type Source } from '../engine/live-stack.ts';

export const SHOP = resolve(import.meta.dirname, 'shop');

/** A pod's image says what becomes of it. */
export function byImage(pod: any): PodFate {
  const [, tag] = pod.spec.containers[0].image.split(':');
  const fates: Record<string, PodFate> = {
    crash: { waiting: 'CrashLoopBackOff', message: 'back-off 40s restarting failed container', restarts: 3 },
    missing: { waiting: 'ImagePullBackOff', message: 'manifest unknown' },
    nokey: { waiting: 'CreateContainerConfigError', message: "couldn't find key" },
    fail: 'failed',
    hang: 'pending',
  };
  return fates[tag] ?? healthy(pod);
}

/** A stack whose pods run, with Helm and kubectl beside it. */
export class Site extends LiveStack {
  static async open(decide = byImage): Promise<Site> {
    const site = new Site(await freshNamespace());
    site.kubelet = await site.runPods(decide);
    return site;
  }

  kubelet!: { review(): void };

  async tool(program: 'helm' | 'kubectl', ...args: string[]): Promise<string> {
    const env = { ...process.env, KUBECONFIG: plane.kubeconfig, HOME: folderWith({}) };
    return (await promisify(execFile)(findProgram(program), ['-n', this.namespace, ...args], { env })).stdout;
  }

  plan(source: Source, ...flags: string[]) {
    return this.run('plan', '-f', pathOf(source), ...flags);
  }

  /** Applies, and throws unless that succeeds. */
  async deploy(source: Source, ...flags: string[]) {
    const result = await this.apply(source, ...flags);
    if (result.code !== 0) throw new Error(result.stderr + result.stdout);
    return result;
  }

  async history(): Promise<any[]> {
    return JSON.parse((await this.run('history', '--format', 'json')).stdout).revisions;
  }

  async secret(name: string, key: string): Promise<string> {
    return Buffer.from((await this.get('Secret', name)).data[key], 'base64').toString();
  }

  async podUids(app = 'web'): Promise<string[]> {
    const { items } = await cluster.list({ ...(await this.address('Pod'))!, labels: { app } });
    return items.map(({ metadata }) => metadata.uid).sort();
  }

  async dryRuns(): Promise<string[]> {
    await this.writes();
    const all = auditedWrites().filter(({ namespace, dryRun }) => dryRun && namespace === this.namespace);
    return all.map(({ name }) => name);
  }
}
