// Runs a chart through real Helm, and holds what the API server saw against the graph that `check` proved.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, vi } from 'vitest';
import { checkTree } from '../../src/check/check.ts';
import { conventionalPlural } from '../../src/kube/built-in-types.ts';
import { shippedRules } from '../../src/load/config/shipped-rules.ts';
import type { Input } from '../../src/load/input.ts';
import type { Phase } from '../../src/model/graph.ts';
import { faultsOf } from '../check/sketches.ts';
import { healthy, runPods } from '../control-plane/kubelet.ts';
import { auditedWrites, cluster, freshNamespace, plane } from '../control-plane/live.ts';
import { LiveStack } from '../engine/live-stack.ts';
import { loadChart, startHelm, type Chart } from './helm-process.ts';
import { happeningsIn } from './model.ts';

/** How long Helm must stay still, where the model says that it sticks, before that counts as seen. */
const STILLNESS = 3000;
const OPERATIONS = { install: 'install', update: 'upgrade', teardown: 'uninstall' };

interface Trial {
  /** What `check` finds. */
  readonly faults: string[];
  /** `waits` if Helm neither ends nor writes any more. */
  readonly helm: 'succeeds' | 'fails' | 'waits';
  readonly output: string;
}

/** One release in a namespace of its own. The names of its cluster-scoped objects must hold that of the namespace. */
export class Release extends LiveStack {
  readonly #folder = mkdtempSync(join(tmpdir(), 'tideway-helm-'));
  readonly #stoppers: (() => unknown)[] = [];
  #chart: { path: string; input: Input } | undefined;

  static override async create(): Promise<Release> {
    const release = new Release(await freshNamespace('helm'));
    await release.#startKubelet();
    return release;
  }

  close(): void {
    for (const stop of this.#stoppers) stop();
    rmSync(this.#folder, { recursive: true, force: true });
  }

  async try(phase: Phase, chart?: Chart, { wait = true } = {}): Promise<Trial> {
    const before = this.#chart?.input.root;
    if (chart) this.#chart = await loadChart(this.#folder, this.namespace, chart);
    const { path, input } = this.#chart!;
    const settings = { ...input.settings, helm: { ...input.settings.helm, wait: wait ? 'watcher' : 'none' } };
    const premises = { rules: shippedRules(), settings, before: phase === 'update' ? before : undefined };
    const result = checkTree(input.root, { ...premises, phases: [phase] });
    const faults = faultsOf(result);
    const requests = happeningsIn(result.graphs.get(phase)!).filter(({ step }) =>
      ['applied', 'deleting'].includes(step),
    );
    const predicted = requests.map(labelOf).sort();

    const { length: earlier } = await this.#requests();
    const seen = async () => (await this.#requests()).slice(earlier);
    const labels = async () => (await seen()).map(({ label }) => label).sort();
    const helm = this.#start([
      OPERATIONS[phase],
      this.name,
      ...(phase === 'teardown' ? [] : [path]),
      ...(wait ? ['--wait'] : []),
    ]);
    if (faults.length === 0) await helm.ended;
    else {
      const hasGotThere = async () =>
        helm.code !== undefined || expect(await labels()).toEqual(expect.arrayContaining(predicted));
      await vi.waitFor(hasGotThere, { timeout: 60_000, interval: 500 });
      // With nothing predicted there is nothing to show that Helm has got that far, but its end.
      await (predicted.length === 0 ? helm.ended : Promise.race([helm.ended, sleep(STILLNESS)]));
    }

    expect(await labels(), helm.output).toEqual(predicted);
    const unclaimed = await seen();
    const actual = new Map(
      requests.map((request) => [
        request,
        unclaimed.splice(
          unclaimed.findIndex(({ label }) => label === labelOf(request)),
          1,
        )[0],
      ]),
    );
    for (const [request, { received }] of actual) {
      const tooLate = request.after.filter((first) => actual.has(first) && actual.get(first)!.received >= received);
      expect(tooLate.map(labelOf), `what must precede ${labelOf(request)}`).toEqual([]);
    }
    return {
      faults,
      helm: helm.code === undefined ? 'waits' : helm.code === 0 ? 'succeeds' : 'fails',
      output: helm.output,
    };
  }

  #start(args: string[]) {
    const run = startHelm(
      [...args, '--namespace', this.namespace, '--timeout', '150s'],
      this.#folder,
      plane.kubeconfig,
    );
    this.#stoppers.push(run.kill);
    return run;
  }

  /** What Helm has had the server do, without its own record of the release. */
  async #requests() {
    // It returns once the log has caught up.
    await this.writes();
    return auditedWrites()
      .filter(({ userAgent, status, dryRun }) => /^helm/i.test(userAgent) && status < 300 && !dryRun)
      .filter(
        ({ namespace, name }) =>
          (namespace === this.namespace || name.includes(this.namespace)) && !name.startsWith('sh.helm.'),
      )
      .map(({ verb, resource, name, received }) => ({
        label: `${verb === 'delete' ? 'delete' : 'write'} ${resource}/${name}`,
        received,
      }));
  }

  /** As on a node, a pod starts only once the Secrets that it mounts are there. */
  async #startKubelet(): Promise<void> {
    let secrets: string[] = [];
    const canStart = ({ spec }) =>
      (spec.volumes ?? []).every(({ secret }) => !secret || secrets.includes(secret.secretName));
    const kubelet = await runPods(cluster, this.namespace, (pod) => (canStart(pod) ? healthy(pod) : 'pending'));
    const timer = setInterval(async () => {
      secrets = await this.names('Secret').catch(() => secrets);
      kubelet.review();
    }, 250);
    this.#stoppers.push(kubelet.stop, () => clearInterval(timer));
  }
}

function labelOf({ step, kind, name }): string {
  return `${step === 'applied' ? 'write' : 'delete'} ${conventionalPlural(kind)}/${name}`;
}
