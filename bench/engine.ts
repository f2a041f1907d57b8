// Tideway, kubectl, Helm and a bare HTTP/2 floor, as whole processes on one real control plane.
// SECTIONS chooses among `mix`, `large`, `latency` and `scale`. OBJECTS is the size of the mix, and RUNS the repeats.
import { execFile, spawn } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { dump } from 'js-yaml';
import { follow } from '../src/cluster/follow.ts';
import { connect } from '../src/cluster/kube/connect.ts';
import { systemClock } from '../src/model/clock.ts';
import { findProgram, startControlPlane } from '../test/control-plane/control-plane.ts';
import { Workspace } from '../test/control-plane/workspace.ts';
import { printFigures, serverMetrics, settle, sumOf, type Figure } from './measures.ts';
import { largeObject, serviceObjects } from './services.ts';

const RUNS = Number(process.env.RUNS ?? 3);
const OBJECTS = Number(process.env.OBJECTS ?? 1000);
const SMALL_RUNS = 3 * RUNS;
const HAND_OVERS = 101;
const PROGRAM = process.env.TIDEWAY ?? 'dist/tideway.cjs';

const plane = await startControlPlane();
const workspace = new Workspace();
const { cluster } = await connect(plane);
const env = { ...process.env, KUBECONFIG: plane.kubeconfig, KUBECACHEDIR: join(workspace.folder, 'cache') };
const [configMaps, namespaces] = await Promise.all(
  ['ConfigMap', 'Namespace'].map(async (kind) => (await cluster.resolve({ group: '', kind }))!),
);

function write(name: string, content: string): string {
  const path = join(workspace.folder, name);
  mkdirSync(join(path, '..'), { recursive: true });
  writeFileSync(path, content);
  return path;
}

function configMapsOf(
  prefix: string,
  count: number,
  annotationsOf: (index: number) => object | undefined = () => undefined,
) {
  const objects = Array.from({ length: count }, (_, index) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: `${prefix}-${index}`, ...(annotationsOf(index) && { annotations: annotationsOf(index) }) },
    data: { value: `${index}`.padEnd(200, 'x') },
  }));
  return inputOf(prefix, objects);
}

function inputOf(prefix: string, objects: object[]) {
  const documents = objects.map((object) => dump(object, { noRefs: true, lineWidth: -1 }));
  write(`${prefix}/Chart.yaml`, 'apiVersion: v2\nname: bench\nversion: 1.0.0\n');
  const yaml = write(`${prefix}/templates/all.yaml`, documents.join('---\n'));
  return { yaml, chart: join(yaml, '../..'), json: write(`${prefix}.json`, JSON.stringify(objects)) };
}

let lastNamespace = 0;
async function freshNamespace(): Promise<string> {
  const name = `bench-${++lastNamespace}`;
  await cluster.create(
    { type: namespaces, namespace: '', name },
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name } },
  );
  return name;
}

const samples = new Map<string, number[]>();
const note = (name: string, value: number) => samples.set(name, [...(samples.get(name) ?? []), value]);
const median = (name: string) => samples.get(name)!.toSorted((a, b) => a - b)[samples.get(name)!.length >> 1];
const execute = (program: string, ...args: string[]) => promisify(execFile)(program, args, { env, maxBuffer: 2 ** 28 });

const serverCpu = async () => sumOf(await serverMetrics(cluster), 'process_cpu_seconds_total');

async function timed(name: string, program: string, ...args: string[]): Promise<void> {
  await settle(cluster);
  const before = await serverCpu();
  const start = performance.now();
  await execute(program, ...args);
  note(`${name} (s)`, (performance.now() - start) / 1000);
  note(`${name} (API server CPU s)`, (await serverCpu()) - before);
}

const details = write('details.json', JSON.stringify(plane));
const usage = join(workspace.folder, 'usage.json');
const recordUsage = write(
  'usage.cjs',
  `process.on('exit', () => require('fs').writeFileSync(${JSON.stringify(usage)}, JSON.stringify(process.resourceUsage())))`,
);
const [kubectl, helm] = [findProgram('kubectl'), findProgram('helm')];

async function timedNode(name: string, ...args: string[]): Promise<void> {
  await timed(name, process.execPath, '--require', recordUsage, ...args);
  const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(readFileSync(usage, 'utf8'));
  note(`${name} (CPU s)`, (userCPUTime + systemCPUTime) / 1e6);
  note(`${name} (MB)`, maxRSS / 1024);
}

const tideway = (name: string, ...args: string[]) => timedNode(name, PROGRAM, ...args);
const floor = (name: string, namespace: string, json: string, method = 'PATCH') =>
  timedNode(name, 'bench/floor.js', details, namespace, json, method);

/** By the API server's own count. Kubernetes' controllers apply nothing. */
async function applies(): Promise<number> {
  return sumOf(await serverMetrics(cluster), 'apiserver_request_total', /verb="APPLY"/);
}

function ratio(name: string, other: string, limit?: number): Figure {
  return [`${name} / ${other}`, median(name) / median(other), limit];
}

/** A chain in which each object is ready once it is patched. Both times run from the sending of that patch. */
async function handOvers(): Promise<void> {
  const namespace = await freshNamespace();
  const { yaml } = configMapsOf('link', HAND_OVERS + 1, (index) => ({
    ...(index < HAND_OVERS && { 'tideway.dev/ready-when': 'has(self.data.open)' }),
    ...(index > 0 && { 'tideway.dev/apply-needs': `ConfigMap/link-${index - 1}` }),
  }));
  const waiters = new Map<string, (at: number) => void>();
  const seen = (event: string) => new Promise<number>((resolve) => waiters.set(event, resolve));
  const stop = new AbortController();
  const follower = {
    onList() {},
    onError() {},
    onChange: (type, { metadata }) => waiters.get(`${type} ${metadata.name}`)?.(performance.now()),
  };
  void follow(cluster, { type: configMaps, namespace }, follower, { clock: systemClock, signal: stop.signal });
  const idle = { type: configMaps, namespace, name: 'idle' };
  await cluster.create(idle, { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'idle' } });
  const first = seen('ADDED link-0');
  spawn(process.execPath, [PROGRAM, 'apply', 'chain', '-n', namespace, '-f', yaml], { env, stdio: 'ignore' });
  await first;
  const measure = async (name: string, target: string, event: string, open: string) => {
    await new Promise((resolve) => setTimeout(resolve, 30));
    const [arrival, start] = [seen(event), performance.now()];
    await cluster.patch({ ...idle, name: target }, { data: { open } }, { manager: 'bench' });
    note(name, (await arrival) - start);
  };
  for (let index = 0; index < HAND_OVERS; index++) {
    await measure('write to watch, floor (ms)', 'idle', 'MODIFIED idle', `${index}`);
    await measure('ready to dependent applied (ms)', `link-${index}`, `ADDED link-${index + 1}`, 'yes');
  }
  stop.abort();
}

async function smallStacks(name: string, namespace: string): Promise<void> {
  const { yaml } = configMapsOf('small', 20);
  for (let run = 0; run < SMALL_RUNS; run++) {
    await tideway(name, 'apply', 'small', '-n', namespace, '-f', yaml);
    await execute(process.execPath, PROGRAM, 'delete', 'small', '-n', namespace, '--yes');
  }
}

async function mix(): Promise<Figure[]> {
  const objects = Array.from({ length: OBJECTS / 10 }, (_, index) => serviceObjects(`service-${index}`)).flat();
  const { yaml, json, chart } = inputOf('mix', objects);
  for (let run = 0; run < RUNS; run++) {
    const [a, b] = [await freshNamespace(), await freshNamespace()];
    const apply = ['apply', 'bench', '-n', b, '-f', yaml];
    await floor('apply: floor', a, json);
    await floor('delete: floor', a, json, 'DELETE');
    const again = await freshNamespace();
    await execute(process.execPath, 'bench/floor.js', details, again, json);
    await floor('delete: floor, foreground', again, json, 'FOREGROUND');
    await tideway('apply: tideway', ...apply);
    const before = await applies();
    await tideway('again: tideway', ...apply);
    note('again: objects written', (await applies()) - before);
    await tideway('delete: tideway', 'delete', 'bench', '-n', b, '--yes');
  }
  // These take several times as long, so they run once.
  const [c, d] = [await freshNamespace(), await freshNamespace()];
  await timed('apply: helm', helm, 'install', 'bench', chart, '-n', c, '--wait');
  await timed('delete: helm', helm, 'uninstall', 'bench', '-n', c, '--wait');
  await timed('apply: kubectl', kubectl, 'apply', '--server-side', '-n', d, '-f', yaml);
  await timed('again: kubectl', kubectl, 'apply', '--server-side', '-n', d, '-f', yaml);
  return [
    ratio('apply: tideway (s)', 'apply: floor (s)', 1.4),
    ratio('apply: tideway (s)', 'apply: kubectl (s)', 1),
    ratio('apply: tideway (s)', 'apply: helm (s)', 1),
    ratio('again: tideway (s)', 'again: kubectl (s)', 0.2),
    ['again: objects written', median('again: objects written'), 0],
    ratio('delete: tideway (s)', 'delete: floor (s)', 1.3),
    ratio('delete: tideway (s)', 'delete: floor, foreground (s)'),
    ratio('delete: tideway (s)', 'delete: helm (s)'),
  ];
}

async function large(): Promise<Figure[]> {
  const namespace = await freshNamespace();
  const objects = Array.from({ length: 30 }, (_, index) => largeObject(`large-${index}`));
  const apply = () => ['apply', 'large', '-n', namespace, '-f', inputOf('large', objects).yaml];
  await tideway('30 large: apply', ...apply());
  for (const { data } of objects) data.panels = data.panels.replace('https', 'http');
  await tideway('30 large: update', ...apply());
  await tideway('30 large: delete', 'delete', 'large', '-n', namespace, '--yes');
  const peaks = ['apply', 'update', 'delete'].map((step) => `30 large: ${step} (MB)`);
  return peaks.map((name) => [name, median(name), 250]);
}

async function latency(): Promise<Figure[]> {
  await handOvers();
  return [ratio('ready to dependent applied (ms)', 'write to watch, floor (ms)', 3)];
}

async function scale(): Promise<Figure[]> {
  await smallStacks('20 alone', await freshNamespace());
  for (const [name, count] of Object.entries({ '1,000': 1000, '10,000': 10_000 })) {
    const { yaml } = configMapsOf('many', count);
    for (let run = 0; run < RUNS; run++) {
      const namespace = await freshNamespace();
      await tideway(`${name} ConfigMaps: apply`, 'apply', 'many', '-n', namespace, '-f', yaml);
      await tideway(`${name} ConfigMaps: delete`, 'delete', 'many', '-n', namespace, '--yes');
    }
  }
  const crowded = await freshNamespace();
  await floor('20,000 ConfigMaps: floor', crowded, configMapsOf('other', 20_000).json);
  await smallStacks('20 among 20,000', crowded);
  return [
    ratio('10,000 ConfigMaps: apply (s)', '1,000 ConfigMaps: apply (s)', 12),
    ratio('20 among 20,000 (s)', '20 alone (s)', 1.5),
  ];
}

try {
  const sections = { mix, large, latency, scale };
  const chosen = process.env.SECTIONS?.split(',') ?? Object.keys(sections);
  if (!chosen.every((name) => name in sections)) throw new Error(`The sections are ${Object.keys(sections).join()}.`);
  const warmUp = inputOf('warm', Array.from({ length: 20 }, (_, index) => serviceObjects(`warm-${index}`)).flat());
  await execute(process.execPath, 'bench/floor.js', details, await freshNamespace(), warmUp.json);
  for (const name of chosen) {
    samples.clear();
    const figures = await sections[name]();
    const rows = [...samples].map(([name, { length }]) => [name, { median: +median(name).toFixed(2), runs: length }]);
    console.table(Object.fromEntries(rows));
    printFigures(figures);
  }
} finally {
  cluster.close();
  await plane.stop();
  await workspace.remove();
}
