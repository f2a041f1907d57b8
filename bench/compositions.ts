// Inline Compositions over shards with selectors, on a real control plane. They are added in four equal steps.
// Each shard runs under the RBAC that `manifests` prints, and every namespace has Compositions of all shards.
// COMPOSITIONS, SHARDS and IDLE_SECONDS set the size.
import { execFileSync, spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { loadavg } from 'node:os';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { bundle } from '../scripts/bundle.js';
import { connect } from '../src/cluster/kube/connect.ts';
import { knownType } from '../src/controller-runtime/resource-types.ts';
import { shardName } from '../src/controller-runtime/shard.ts';
import { API_VERSION, COMPOSITIONS } from '../src/controllers/api/types.ts';
import { findProgram, startControlPlane } from '../test/control-plane/control-plane.ts';
import { Workspace } from '../test/control-plane/workspace.ts';
import { printFigures, serverMetrics, settle, sumOf, type Figure } from './measures.ts';
import { serviceObjects } from './services.ts';

const COUNT = Number(process.env.COMPOSITIONS ?? 10_000);
const SHARDS = Number(process.env.SHARDS ?? 4);
const IDLE_SECONDS = Number(process.env.IDLE_SECONDS ?? 20);
const [STEPS, PER_NAMESPACE, REPAIRS] = [4, 100, 20];
const STEP = COUNT / STEPS;
const PROGRAM = '.tools/bench-compositions/tideway.cjs';
if (!Number.isInteger(STEP / SHARDS)) throw new Error(`COMPOSITIONS must be a multiple of ${STEPS * SHARDS}.`);

await bundle('.tools/bench-compositions');
const plane = await startControlPlane();
const workspace = new Workspace();
const { cluster } = await connect({ kubeconfig: plane.kubeconfig });
const kubectl = (args: string, input?: Buffer) => {
  const flags = [`--kubeconfig=${plane.kubeconfig}`, `--cache-dir=${workspace.folder}`];
  return execFileSync(findProgram('kubectl'), [...flags, ...args.split(' ')], { input, encoding: 'utf8' });
};
const range = (length: number, from = 0) => Array.from({ length }, (_, index) => from + index);
const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
const now = () => performance.now() / 1000;
const namespaceOf = (index: number) => `tenant-${Math.floor(index / PER_NAMESPACE)}`;
/** An account, a ConfigMap and a Secret. One in ten also has a Service and a Deployment. */
const objectsOf = (index: number) => serviceObjects(`c${index}`).slice(0, Math.floor(index / SHARDS) % 10 ? 3 : 5);

function create(apiVersion: string, kind: string, namespace: string, name: string, fields: object = {}) {
  const type = { ...knownType(apiVersion, kind), namespaced: namespace !== '' };
  return cluster.create({ type, namespace, name }, { apiVersion, kind, metadata: { name }, ...fields });
}

async function createTenant(namespace: string): Promise<void> {
  const apiGroup = 'rbac.authorization.k8s.io';
  await create('v1', 'Namespace', '', namespace);
  await create(`${apiGroup}/v1`, 'RoleBinding', namespace, 'edit', {
    roleRef: { apiGroup, kind: 'ClusterRole', name: 'edit' },
    subjects: [{ kind: 'ServiceAccount', namespace, name: 'default' }],
  });
}

function createComposition(index: number) {
  const metadata = { name: `c${index}`, labels: { shard: `${index % SHARDS}` } };
  const fields = { metadata, spec: { resources: objectsOf(index) } };
  return create(API_VERSION, COMPOSITIONS.kind, namespaceOf(index), metadata.name, fields);
}

/** The bare client's time for the objects of one Composition. */
async function floorSeconds(namespace: string, count: number): Promise<number> {
  await create('v1', 'Namespace', '', namespace);
  const files = [
    workspace.write('details.json', plane),
    workspace.write('objects.json', range(count).flatMap(objectsOf)),
  ];
  const start = now();
  const floor = spawn(process.execPath, ['bench/floor.js', files[0], namespace, files[1]], { stdio: 'inherit' });
  if ((await once(floor, 'exit'))[0] !== 0) throw new Error('The floor failed.');
  const seconds = now() - start;
  await settle(cluster);
  return seconds / count;
}

class Controller {
  readonly #flags: string[];
  #process: ChildProcess | undefined;
  #port = 0;

  constructor(shard: number) {
    const [selector, name] = [
      `--selector=shard=${shard}`,
      shardName({ namespaces: [], labels: { shard: `${shard}` } }),
    ];
    kubectl('apply --server-side -f -', execFileSync(process.execPath, [PROGRAM, 'manifests', selector]));
    kubectl(`-n tideway-system delete deployment ${name}`);
    const config = JSON.parse(readFileSync(plane.kubeconfig, 'utf8'));
    config.users[0].user = { token: kubectl(`-n tideway-system create token ${name} --duration=24h`).trim() };
    this.#flags = [selector, `--kubeconfig=${workspace.write(name, config)}`, '--namespace=tideway-system'];
  }

  start(): Promise<void> {
    const args = [PROGRAM, 'controller', ...this.#flags, '--listen=127.0.0.1:0'];
    this.#process = spawn(process.execPath, args, { stdio: ['ignore', 'inherit', 'pipe'] });
    return new Promise((resolve, reject) => {
      this.#process!.on('exit', () => reject(new Error('A controller ended.')));
      createInterface(this.#process!.stderr!).on('line', (line) => {
        if (!line.includes('"level":"info"')) return console.error(line);
        const { message, port } = JSON.parse(line);
        this.#port = port ?? this.#port;
        if (message === 'Leading') resolve();
      });
    });
  }

  async stop(): Promise<void> {
    this.#process!.kill();
    await once(this.#process!, 'exit');
  }

  kill(): void {
    this.#process?.kill('SIGKILL');
  }

  async metrics(): Promise<string> {
    return (await fetch(`http://127.0.0.1:${this.#port}/metrics`, { headers: { connection: 'close' } })).text();
  }

  get peakMegabytes(): number {
    return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${this.#process!.pid}/status`, 'utf8'))![1]) / 1024;
  }
}

const controllers: Controller[] = [];
const metricsOf = async (some: Controller[]) => (await Promise.all(some.map((each) => each.metrics()))).join('\n');

async function waitFor(some: Controller[], count: number, metric: string, labels: RegExp): Promise<void> {
  for (let [reached, since] = [0, now()]; reached < count; await sleep(250)) {
    const latest = sumOf(await metricsOf(some), metric, labels);
    if (latest > reached) [reached, since] = [latest, now()];
    if (now() - since > 180) throw new Error(`${metric} stays at ${reached} of ${count}.`);
  }
}

/** Only the controllers use ServiceAccounts here, so the server's count for those is theirs. */
async function totals() {
  const [server, own] = [await serverMetrics(cluster), await metricsOf(controllers)];
  return {
    seconds: now(),
    requests: sumOf(server, 'apiserver_flowcontrol_dispatched_requests_total', /flow_schema="service-accounts"/),
    writes: sumOf(own, 'tideway_api_writes_total'),
    watches: sumOf(server, 'apiserver_longrunning_requests', /verb="WATCH"/),
    cached: sumOf(own, 'tideway_cached_objects', /kind="Composition\./),
    'shards CPU ms': sumOf(own, 'process_cpu_seconds_total') * 1000,
    'shards KB': sumOf(own, 'process_resident_memory_bytes') / 1024,
    'server CPU ms': sumOf(server, 'process_cpu_seconds_total') * 1000,
    'server KB': sumOf(server, 'process_resident_memory_bytes') / 1024,
    'etcd KB': sumOf(server, 'apiserver_storage_size_bytes') / 1024,
  };
}

type Totals = Awaited<ReturnType<typeof totals>>;

function growth(from: Totals, to: Totals, per: number): Totals {
  return Object.fromEntries(
    Object.keys(from).map((key) => [key, +((to[key] - from[key]) / per).toPrecision(3)]),
  ) as Totals;
}

/** Milliseconds from an edit or a deletion, by turns, until the watch shows the object as declared again. */
async function repairTimes(): Promise<number[]> {
  const times: number[] = [];
  for (const index of range(Math.min(REPAIRS, COUNT))) {
    const address = { type: knownType('v1', 'ConfigMap'), namespace: namespaceOf(index), name: `c${index}` };
    const collection = { ...address, fields: { 'metadata.name': address.name } };
    const { resourceVersion } = await cluster.list(collection);
    const start = performance.now();
    await (index % 2
      ? cluster.delete(address)
      : cluster.patch(address, { data: { 'server.conf': '' } }, { manager: 'someone' }));
    let isRepaired = false;
    for await (const { type, object } of cluster.watch(collection, resourceVersion, AbortSignal.timeout(60_000))) {
      if ((isRepaired = type !== 'DELETED' && !!object?.data['server.conf'])) break;
    }
    if (!isRepaired) throw new Error(`${address.name} was not repaired.`);
    times.push(performance.now() - start);
  }
  return times.sort((a, b) => a - b);
}

/** A new leader reads each ledger and object of its shard once. */
async function restart(controller: Controller): Promise<Figure[]> {
  const count = COUNT / SHARDS;
  const before = await totals();
  await controller.stop();
  await controller.start();
  await waitFor([controller], count, 'tideway_reconcile_seconds_count', /queue="composition-runs"/);
  const after = await totals();
  return [
    ['restart of one shard (s)', after.seconds - before.seconds],
    ['restart: requests for each Composition', (after.requests - before.requests) / count],
    ['restart: writes', sumOf(await controller.metrics(), 'tideway_api_writes_total'), 0],
    ['restart: peak memory (MB)', controller.peakMegabytes, 400],
  ];
}

try {
  for (const shard of range(SHARDS)) controllers.push(new Controller(shard));
  kubectl('wait --for=condition=Established crd --all');
  await Promise.all(range(Math.ceil(COUNT / PER_NAMESPACE)).map((at) => createTenant(namespaceOf(at * PER_NAMESPACE))));
  await floorSeconds('warm-up', 20);
  const floor = await floorSeconds('floor', Math.min(STEP, 500));
  await Promise.all(controllers.map((each) => each.start()));

  const marks = [await totals()];
  for (const step of range(STEPS)) {
    const inTurn = pLimit(32);
    await Promise.all(range(STEP, step * STEP).map((index) => inTurn(createComposition, index)));
    await waitFor(controllers, (step + 1) * STEP, 'tideway_compositions', /status="Ready"/);
    marks.push(await totals());
    const peak = Math.max(...controllers.map((each) => each.peakMegabytes));
    const seconds = marks.at(-1)!.seconds - marks[0].seconds;
    console.log(
      `${(step + 1) * STEP} are Ready after ${seconds.toFixed(0)} s; the largest shard has ${peak.toFixed(0)} MB`,
    );
  }
  const steps = range(STEPS).map((step) => growth(marks[step], marks[step + 1], STEP));
  const [first, last] = [steps[0], steps.at(-1)!];
  // The first step also pays for what does not grow with their number.
  const later = growth(marks[1], marks[STEPS], COUNT - STEP);
  const objects = sum(range(COUNT).map((index) => objectsOf(index).length)) / COUNT;
  console.log(`For each Composition, of ${objects.toFixed(1)} objects. The size of etcd includes recent history.`);
  console.table({ ...Object.fromEntries(steps.map((each, at) => [`step ${at + 1}`, each])), 'after step 1': later });

  // The last Events trail behind the last status.
  await sleep(3000);
  const busy = await totals();
  await sleep(IDLE_SECONDS * 1000);
  const rested = await totals();
  const idle = growth(busy, rested, rested.seconds - busy.seconds);
  const repairs = await repairTimes();
  const figures: Figure[] = [
    ['time of the last step / the first', last.seconds / first.seconds, 1.25],
    ["shards' CPU in the last step / the first", last['shards CPU ms'] / first['shards CPU ms'], 1.25],
    ['time / the floor for their objects', later.seconds / floor],
    ['peak memory of a shard (MB)', Math.max(...controllers.map((each) => each.peakMegabytes)), 400],
    ['Compositions held by shards / Compositions', rested.cached / COUNT, 1],
    ['watches for each namespace and shard', (later.watches * PER_NAMESPACE) / SHARDS],
    ['idle: requests a second, with Leases', idle.requests],
    ['idle: writes, without Leases', rested.writes - busy.writes, 0],
    ['idle: CPU ms a second of all shards', idle['shards CPU ms']],
    ['repair: median (ms)', repairs[repairs.length >> 1]],
    ['repair: slowest (ms)', repairs.at(-1)!, 1000],
    ...(await restart(controllers[0])),
    ['load average', loadavg()[0]],
  ];
  printFigures(figures);
  if (figures.some(([, value, limit = Infinity]) => value > limit)) process.exitCode = 1;
} finally {
  for (const each of controllers) each.kill();
  cluster.close();
  await Promise.all([plane.stop(), workspace.remove()]);
}
