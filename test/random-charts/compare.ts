// Installs and upgrades one random chart with real Helm, and holds what becomes of it against what `check` says.
import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { checkTree } from '../../src/check/check.ts';
import { Checker } from '../../src/check/phases/checker.ts';
import { connect } from '../../src/cluster/kube/connect.ts';
import { shippedRules } from '../../src/load/config/shipped-rules.ts';
import { faultsOf } from '../check/sketches.ts';
import { loadChart, startHelm, type Chart } from '../deployers/helm-process.ts';
import { randomCharts, RELEASE } from './generate.ts';
import { Observer } from './observer.ts';

const TICK = 200;
/** No verdict rests on this: a run that reaches it is reported as a disagreement. */
const PATIENCE = 240_000;
const DATA_KINDS = ['PersistentVolumeClaim', 'Namespace', 'CustomResourceDefinition'];
/** Helm's debug log names the first object that it is waiting for. */
const WAITING = /waiting for resource"? .*\bname=(\S+) kind=(\S+) expectedStatus=(\S+).*\n$/;

export interface Trial {
  readonly phase: 'install' | 'update';
  readonly outcome: 'fine' | 'stuck' | 'refused' | 'incomplete' | 'data lost' | 'undecided';
  /** What was seen on the cluster. */
  readonly seen: string;
  readonly faults: readonly string[];
  readonly disagreement?: string;
}

type Ending = Pick<Trial, 'outcome' | 'seen'>;

const labelOf = ({ kind, metadata }) => `${kind} ${metadata.name}`;
const manifestsOf = ({ templates, crds = [] }: Chart): any[] => [...crds, ...templates];
const hookOf = ({ metadata }): string => metadata.annotations['helm.sh/hook'] ?? '';

/** The upgrade is tried only if the install went well. */
export async function compare(seed: number, kubeconfig: string, trace: (line: string) => void): Promise<Trial[]> {
  const namespace = `c${seed}-${randomBytes(3).toString('hex')}`;
  const { charts, waitForJobs } = randomCharts(seed, namespace);
  const folder = mkdtempSync(join(tmpdir(), 'tideway-helm-'));
  const { cluster } = await connect({ kubeconfig });
  const observer = new Observer(cluster, namespace);
  const home = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } };
  const trials: Trial[] = [];
  try {
    await cluster.create(observer.addressOf(home), home, { manager: 'test' });
    let before;
    for (const [index, chart] of charts.entries()) {
      const phase = index === 0 ? 'install' : 'update';
      trace(`${phase}${waitForJobs ? ' with --wait-for-jobs' : ''}\n${describe(chart)}`);
      const { path, input } = await loadChart(folder, namespace, chart);
      const settings = { ...input.settings, helm: { ...input.settings.helm, waitForJobs } };
      const premises = { rules: shippedRules(), settings, before };
      const faults = faultsOf(checkTree(input.root, { ...premises, phases: [phase] }));

      const data = index === 0 ? new Map() : await lastingData(observer, charts);
      const flags = ['--namespace', namespace, '--wait', ...(waitForJobs ? ['--wait-for-jobs'] : []), '--debug'];
      const helm = startHelm([index === 0 ? 'install' : 'upgrade', RELEASE, path, ...flags], folder, kubeconfig);
      const known = charts.slice(0, index + 1).flatMap(manifestsOf);
      const stop = await untilHelmStops(helm, observer, known).finally(helm.kill);
      const ending = stop ?? (await settled(observer, known)) ?? (await inspect(observer, chart, data));

      const { plan } = new Checker(input.root, premises).analysisOf(phase);
      const disagreement =
        disagreementOf(ending, faults) ?? (faults.length === 0 ? await strayOf(observer, plan) : undefined);
      trials.push({ phase, ...ending, faults, disagreement });
      trace(`  Helm: ${ending.outcome} ${ending.seen}\n  check: ${faults.join('; ') || 'ok'}`);
      if (ending.outcome !== 'fine' || disagreement) break;
      before = input.root;
    }
    return trials;
  } finally {
    // These would slow every later chart down.
    const costly = charts
      .flatMap(manifestsOf)
      .filter(({ kind }) => ['CustomResourceDefinition', 'Deployment', 'Job'].includes(kind));
    await Promise.all(costly.map((manifest) => cluster.delete(observer.addressOf(manifest))));
    cluster.close();
    rmSync(folder, { recursive: true, force: true });
  }
}

function disagreementOf({ outcome, seen }: Ending, faults: readonly string[]): string | undefined {
  const warnsOfData = faults.some((fault) => fault.includes(' data-loss: '));
  // A run that stops early may not have reached the deletion.
  const agrees =
    outcome === 'fine'
      ? faults.length === 0
      : outcome !== 'undecided' &&
        faults.length > 0 &&
        (['stuck', 'refused'].includes(outcome) || warnsOfData === (outcome === 'data lost'));
  return agrees ? undefined : `Helm: ${outcome} ${seen}; check: ${faults.join('; ') || 'ok'}`;
}

/** Pods start only while Helm waits, which is the schedule in which each of its races with them goes wrong. */
async function untilHelmStops(
  helm: ReturnType<typeof startHelm>,
  observer: Observer,
  known: any[],
): Promise<Ending | undefined> {
  for (const deadline = Date.now() + PATIENCE; helm.code === undefined;) {
    if (Date.now() > deadline) return { outcome: 'undecided', seen: helm.output.slice(-300) };
    const { output } = helm;
    await Promise.race([helm.ended, sleep(TICK)]);
    const [, name, kind, status] = WAITING.exec(output) ?? [];
    if (!name || helm.output !== output) continue;
    await observer.act();
    const awaited = known.find((manifest) => labelOf(manifest) === `${kind} ${name}`);
    const block = await observer.blockOf(awaited, status === 'NotFound' ? 'gone' : 'ready');
    if (block && helm.output === output) return { outcome: 'stuck', seen: `${kind} ${name} ${block}` };
  }
  return helm.code === 0
    ? undefined
    : { outcome: 'refused', seen: /^Error: (.*)/m.exec(helm.output)?.[1] ?? helm.output };
}

/** Waits until whatever Helm has deleted is gone, or is seen to stay for good. */
async function settled(observer: Observer, known: any[]): Promise<Ending | undefined> {
  const deadline = Date.now() + PATIENCE;
  for (const manifest of known) {
    while ((await observer.get(manifest))?.metadata.deletionTimestamp) {
      const block = await observer.blockOf(manifest, 'gone');
      if (block || Date.now() > deadline)
        return { outcome: block ? 'stuck' : 'undecided', seen: `${labelOf(manifest)} stays terminating` };
      await sleep(TICK);
    }
  }
  return undefined;
}

/** Returns the UIDs of the data that both versions declare, but for hooks that each upgrade has always replaced. */
async function lastingData(observer: Observer, [first, second]: Chart[]): Promise<Map<any, string>> {
  const staying = manifestsOf(second).map(labelOf);
  const data = manifestsOf(first).filter(
    (one) => DATA_KINDS.includes(one.kind) && staying.includes(labelOf(one)) && !hookOf(one).includes('upgrade'),
  );
  const uids = await Promise.all(
    data.map(async (manifest) => [manifest, (await observer.get(manifest))?.metadata.uid] as const),
  );
  return new Map(uids.filter(([, uid]) => uid));
}

/** Looks at what a run that has succeeded leaves. */
async function inspect(observer: Observer, { templates }: Chart, data: Map<any, string>): Promise<Ending> {
  for (const [manifest, uid] of data) {
    if ((await observer.get(manifest))?.metadata.uid !== uid) return { outcome: 'data lost', seen: labelOf(manifest) };
  }
  for (const manifest of templates.filter((one: any) => !hookOf(one)) as any[]) {
    const lack = !(await observer.get(manifest))
      ? labelOf(manifest)
      : manifest.kind === 'Deployment' && (await observer.lackOf(manifest.spec.template.spec));
    if (lack) return { outcome: 'incomplete', seen: `${lack} is missing` };
  }
  return { outcome: 'fine', seen: '' };
}

/** Where all goes well, the graph must also know which objects are left, hooks and kept ones included. */
async function strayOf(observer: Observer, plan): Promise<string | undefined> {
  for (const object of plan.input.objects) {
    const isThere = (await observer.get(object.body)) !== undefined;
    if (isThere !== (plan.survivorOf(object) !== undefined))
      return `${labelOf(object.body)} is ${isThere ? '' : 'not '}there, against the graph`;
  }
  return undefined;
}

function describe(chart: Chart): string {
  const lineOf = (manifest) => {
    const { volumes = [], serviceAccountName } = manifest.spec?.template?.spec ?? {};
    const uses = [...volumes.map(({ name }) => name), serviceAccountName].filter(Boolean);
    const notes = Object.entries(manifest.metadata.annotations).map(([key, value]) => `${key.split('/')[1]}=${value}`);
    return [
      ' ',
      labelOf(manifest),
      chart.crds?.includes(manifest) && 'in crds/',
      ...notes,
      uses.length > 0 && `uses ${uses}`,
    ]
      .filter(Boolean)
      .join(' ');
  };
  return manifestsOf(chart).map(lineOf).join('\n');
}
