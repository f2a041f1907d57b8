// Tideway, kubectl, Helm and a bare HTTP/2 floor, as whole processes on one real control plane.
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

const RUNS = Number(process.env.RUNS ?? 3);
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

function inputOf(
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
  write(`${prefix}/Chart.yaml`, 'apiVersion: v2\nname: bench\nversion: 1.0.0\n');
  const yaml = write(`${prefix}/templates/all.yaml`, objects.map((object) => dump(object)).join('---\n'));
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

async function timed(name: string, program: string, ...args: string[]): Promise<void> {
  const start = performance.now();
  await execute(program, ...args);
  note(`${name} (s)`, (performance.now() - start) / 1000);
}

const details = write('details.json', JSON.stringify(plane));
const peak = join(workspace.folder, 'peak');
const recordPeak = write(
  'peak.cjs',
  `process.on('exit', () => require('fs').writeFileSync(${JSON.stringify(peak)}, '' + process.resourceUsage().maxRSS))`,
);
const [kubectl, helm] = [findProgram('kubectl'), findProgram('helm')];
const tideway = (name: string, ...args: string[]) =>
  timed(name, process.execPath, '--require', recordPeak, PROGRAM, ...args);
const floor = (name: string, namespace: string, json: string, method = 'PATCH') =>
  timed(name, process.execPath, 'bench/floor.js', details, namespace, json, method);

/** By the API server's own count. */
async function configMapWrites(): Promise<number> {
  const { stdout } = await execute(kubectl, 'get', '--raw', '/metrics');
  const lines = stdout.match(
    /^apiserver_request_total\{.*resource="configmaps".*verb="(APPLY|PATCH|PUT|POST|DELETE)".*$/gm,
  )!;
  return lines.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}

/** A chain in which each object is ready once it is patched. Both times run from the sending of that patch. */
async function handOvers(): Promise<void> {
  const namespace = await freshNamespace();
  const { yaml } = inputOf('link', HAND_OVERS + 1, (index) => ({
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
  const { yaml } = inputOf('small', 20);
  for (let run = 0; run < SMALL_RUNS; run++) {
    await tideway(name, 'apply', 'small', '-n', namespace, '-f', yaml);
    await execute(process.execPath, PROGRAM, 'delete', 'small', '-n', namespace, '--yes');
  }
}

try {
  const [thousand, tenThousand] = [inputOf('thousand', 1000), inputOf('large', 10_000)];
  await floor('warm-up', await freshNamespace(), inputOf('warm', 200).json);
  await smallStacks('20 on an empty cluster', await freshNamespace());
  await handOvers();
  for (let run = 0; run < RUNS; run++) {
    const [a, b, c, d] = [
      await freshNamespace(),
      await freshNamespace(),
      await freshNamespace(),
      await freshNamespace(),
    ];
    const apply = ['apply', 'bench', '-n', b, '-f', thousand.yaml];
    await floor('1,000: floor', a, thousand.json);
    await tideway('1,000: tideway', ...apply);
    await timed('1,000: kubectl', kubectl, 'apply', '--server-side', '-n', c, '-f', thousand.yaml);
    await timed('1,000: helm', helm, 'install', 'bench', thousand.chart, '-n', d, '--wait');
    const before = await configMapWrites();
    await tideway('again: tideway', ...apply);
    note('again: objects written', (await configMapWrites()) - before);
    await timed('again: kubectl', kubectl, 'apply', '--server-side', '-n', c, '-f', thousand.yaml);
    await floor('delete: floor', a, thousand.json, 'DELETE');
    await tideway('delete: tideway', 'delete', 'bench', '-n', b, '--yes');
    await timed('delete: helm', helm, 'uninstall', 'bench', '-n', d, '--wait');
  }
  for (let run = 0; run < RUNS; run++) {
    const namespace = await freshNamespace();
    await tideway('10,000: tideway', 'apply', 'large', '-n', namespace, '-f', tenThousand.yaml);
    note('10,000: peak memory (MB)', Number(readFileSync(peak, 'utf8')) / 1024);
    await tideway('10,000: delete', 'delete', 'large', '-n', namespace, '--yes');
  }
  const crowded = await freshNamespace();
  await floor('20,000: floor', crowded, inputOf('other', 20_000).json);
  await smallStacks('20 among 20,000', crowded);

  samples.delete('warm-up (s)');
  console.table(
    Object.fromEntries(
      [...samples].map(([name, { length }]) => [name, { median: +median(name).toFixed(2), runs: length }]),
    ),
  );
  const ratios = [
    ['1,000: tideway (s)', '1,000: floor (s)', 'at most 1.3'],
    ['1,000: kubectl (s)', '1,000: tideway (s)', 'above 1'],
    ['again: kubectl (s)', 'again: tideway (s)', 'at least 5'],
    ['delete: helm (s)', 'delete: tideway (s)', 'at least 3'],
    ['delete: tideway (s)', 'delete: floor (s)', 'none'],
    ['ready to dependent applied (ms)', 'write to watch, floor (ms)', 'at most 3'],
    ['10,000: tideway (s)', '1,000: tideway (s)', 'at most 12'],
    ['20 among 20,000 (s)', '20 on an empty cluster (s)', 'at most 1.5'],
  ];
  console.table(
    Object.fromEntries(
      ratios.map(([a, b, target]) => [`${a} / ${b}`, { ratio: +(median(a) / median(b)).toFixed(2), target }]),
    ),
  );
} finally {
  cluster.close();
  await plane.stop();
  await workspace.remove();
}
