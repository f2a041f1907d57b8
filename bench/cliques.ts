// Pod cliques against a Deployment, and how soon a gate opens, on a real control plane with the real scheduler.
// The nodes are simulated: a pod is reported Ready as soon as it is placed and may start. Run: npm run bench -- cliques
// With REPLICAS=500, it measures sets of that many replicas instead, which takes some minutes.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { cpus, loadavg } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { bundle } from '../scripts/bundle.js';
import { cliquePodOf } from '../src/cliques/model/pod.ts';
import { follow } from '../src/cluster/follow.ts';
import { connect } from '../src/cluster/kube/connect.ts';
import { knownType } from '../src/controller-runtime/resource-types.ts';
import { conditionOf } from '../src/kube/conditions.ts';
import { systemClock } from '../src/model/clock.ts';
import { clique, IN_ORDER, set } from '../test/cliques/sets.ts';
import { findProgram, startControlPlane } from '../test/control-plane/control-plane.ts';
import { startScheduler } from '../test/control-plane/scheduler.ts';
import { Workspace } from '../test/control-plane/workspace.ts';

const [CLIQUES, PODS_EACH, NODES, ROUNDS, GATE_TRIALS] = [10, 100, 10, 3, 31];
const REPLICAS = Number(process.env.REPLICAS);
const PODS = knownType('v1', 'Pod');
const READY = { status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] } };

const plane = await startControlPlane();
const workspace = new Workspace();
const { cluster } = await connect({ kubeconfig: plane.kubeconfig });
const program = join('.tools', 'bench-cliques', 'tideway.cjs');
await bundle(join(program, '..'));
const kubectl = (input: string | Buffer, ...args: string[]) =>
  execFileSync(
    findProgram('kubectl'),
    [`--kubeconfig=${plane.kubeconfig}`, `--cache-dir=${workspace.folder}`, ...args],
    { input },
  );
kubectl(execFileSync(process.execPath, [program, 'manifests', '--crds']), 'apply', '--server-side', '-f', '-');
startScheduler(workspace, plane);
const flags = [`--kubeconfig=${plane.kubeconfig}`, '--log-level=error'];
const startController = (...more: string[]) =>
  spawn(process.execPath, [program, 'controller', ...flags, ...more], { stdio: 'inherit' });
let controller = startController();
process.on('exit', () => controller.kill('SIGKILL'));

function put(object, namespace = '') {
  const type = { ...knownType(object.apiVersion, object.kind), namespaced: namespace !== '' };
  return cluster.apply({ type, namespace, name: object.metadata.name }, object, { force: true });
}

async function addNodes(): Promise<NodeJS.Timeout> {
  const names = Array.from({ length: NODES }, (_, index) => `node-${index}`);
  const capacity = { cpu: '64', memory: '256Gi', pods: '2000' };
  const status = { capacity, allocatable: capacity, conditions: [{ type: 'Ready', status: 'True' }] };
  const type = { ...knownType('v1', 'Node'), namespaced: false };
  for (const name of names)
    await cluster.create({ type, namespace: '', name }, { apiVersion: 'v1', kind: 'Node', metadata: { name }, status });
  const beat = (name: string) => {
    const spec = { holderIdentity: name, renewTime: new Date().toISOString().replace('Z', '000Z') };
    return put({ apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata: { name }, spec }, 'kube-node-lease');
  };
  return setInterval(() => names.forEach(beat), 10_000);
}

let namespaces = 0;

/** Applies an object in a new namespace, and hears of each change to a pod there until `done` is called. */
async function watching<T>(object, hear: (pod, done: (result: T) => void, start: number) => void): Promise<T> {
  const namespace = `bench-${namespaces++}`;
  await put({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
  while (!(await cluster.get({ type: knownType('v1', 'ServiceAccount'), namespace, name: 'default' }))) await sleep(20);
  const stop = new AbortController();
  const start = performance.now();
  const result = new Promise<T>((done, onError) => {
    const onChange = (_event, pod) => hear(pod, done, start);
    const onList = (pods) => pods.forEach((pod) => onChange('ADDED', pod));
    void follow(
      cluster,
      { type: PODS, namespace },
      { onList, onChange, onError },
      { clock: systemClock, signal: stop.signal },
    );
  });
  await put(object, namespace);
  return result.finally(() => stop.abort());
}

const kubelets = pLimit(32);
const makeReady = ({ metadata: { namespace, name } }) =>
  kubelets(() => cluster.patch({ type: PODS, namespace, name }, READY, { subresource: 'status' }));

/** Seconds from the write of a workload until the watch has shown that many pods Ready. */
async function secondsToReady(workload, count: number, pause = 3000): Promise<number> {
  const [started, ready] = [new Set<string>(), new Set<string>()];
  const seconds = await watching<number>(workload, (object, done, start) => {
    const { isReady, isScheduled, awaitsStart } = cliquePodOf(object);
    const { uid } = object.metadata;
    if (isScheduled && !awaitsStart && !started.has(uid) && started.add(uid)) void makeReady(object);
    if (isReady && ready.add(uid).size === count) done((performance.now() - start) / 1000);
  });
  // Statuses and Events that trail behind must not be charged to the next run.
  await sleep(pause);
  return seconds;
}

function deployment(replicas: number) {
  const labels = { app: 'bench' };
  const template = { metadata: { labels }, spec: clique('a', 1).spec.podSpec };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: 'd' },
    spec: { replicas, selector: { matchLabels: labels }, template },
  };
}

const ordered = (cliques: number, pods: number) =>
  set(
    Array.from({ length: cliques }, (_, index) => clique(`c${index}`, pods)),
    IN_ORDER,
  );

/** Milliseconds from the watch event that completes a quorum until the first, and the last, of 10 pods is open. */
function gateDelay(): Promise<{ first: number; last: number }> {
  const [placed, ready, open] = [new Map<string, object>(), new Set<string>(), new Map<string, number>()];
  let quorum = NaN;
  const startParents = async () => {
    const [last, ...others] = [...placed.values()].filter((pod) => !cliquePodOf(pod).awaitsStart);
    await Promise.all(others.map(makeReady));
    await sleep(300);
    await makeReady(last);
  };
  return watching(ordered(2, 10), (object, done) => {
    const { uid, annotations } = object.metadata;
    const { isReady, isScheduled } = cliquePodOf(object);
    if (isScheduled && !placed.has(uid) && placed.set(uid, object).size === 20) void startParents();
    if (isReady && !ready.has(uid) && ready.add(uid).size === 10) quorum = performance.now();
    if (
      annotations?.['tideway.dev/start'] === 'open' &&
      !open.has(uid) &&
      open.set(uid, performance.now() - quorum).size === 10
    )
      done({ first: Math.min(...open.values()), last: Math.max(...open.values()) });
  });
}

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1]!;

async function measureGates(): Promise<void> {
  const delays: { first: number; last: number }[] = [];
  for (let trial = 0; trial < GATE_TRIALS; trial++) delays.push(await gateDelay());
  const [first, last] = [delays.map((delay) => delay.first), delays.map((delay) => delay.last)];
  console.log(
    `From a quorum until a clique of 10 is open, over ${GATE_TRIALS} trials: median ${median(last).toFixed(0)} ms ` +
      `(target 100), worst ${Math.max(...last).toFixed(0)} ms; its first pod after ${median(first).toFixed(0)} ms`,
  );
}

async function measureOrder(): Promise<void> {
  const ratios: number[] = [];
  for (let round = 1; round <= ROUNDS; round++) {
    const count = CLIQUES * PODS_EACH;
    const plain = await secondsToReady(deployment(count), count);
    const cliques = await secondsToReady(ordered(CLIQUES, PODS_EACH), count);
    ratios.push(cliques / plain);
    console.log(
      `${count} pods to Ready: a Deployment ${plain.toFixed(1)} s, ${CLIQUES} ordered cliques ${cliques.toFixed(1)} s`,
    );
  }
  console.log(
    `Median ratio ${median(ratios).toFixed(2)} (target 2); the controller's peak memory ${usage().megabytes} MB`,
  );
}

/** Sets of many replicas, each of a leader and nine workers: first in any order, and then the workers after the leader. */
async function measureReplicas(): Promise<void> {
  const count = REPLICAS * 10;
  const plain = await secondsToReady(deployment(count), count);
  console.log(`${count} pods to Ready: a Deployment ${plain.toFixed(1)} s`);
  for (const [name, order] of Object.entries({ unordered: {}, ordered: IN_ORDER })) {
    const body = set([clique('leader', 1), clique('worker', 9)], order, { replicas: REPLICAS });
    const before = usage().seconds;
    const pods = await secondsToReady(body, count, 0);
    const [type, start] = [knownType(body.apiVersion, body.kind), performance.now()];
    const address = { type, namespace: `bench-${namespaces - 1}`, name: body.metadata.name };
    while (!conditionOf((await cluster.get(address))!, 'Ready')?.isTrue) await sleep(250);
    const { seconds, megabytes } = usage();
    console.log(
      `${REPLICAS} ${name} replicas ${pods.toFixed(1)} s, ratio ${(pods / plain).toFixed(2)} (target 2.5), ` +
        `and the set ${((performance.now() - start) / 1000).toFixed(1)} s later; ` +
        `the controller took ${(seconds - before).toFixed(1)} s of CPU and at most ${megabytes} MB (target 400)`,
    );
    await sleep(10_000);
    // The next controller does not cache these pods.
    controller.kill();
    await once(controller, 'exit');
    if (order !== IN_ORDER) controller = startController(`--watch-namespace=bench-${namespaces}`);
    await sleep(5000);
  }
}

/** The controller's processor time and peak memory. Only Linux tells them. */
function usage(): { seconds: number; megabytes: number } {
  if (process.platform !== 'linux') return { seconds: NaN, megabytes: NaN };
  const read = (file: string) => readFileSync(`/proc/${controller.pid}/${file}`, 'utf8');
  const [user, system] = read('stat').split(') ')[1]!.split(' ').slice(11, 13).map(Number);
  return { seconds: (user! + system!) / 100, megabytes: Number(/VmHWM:\s*(\d+)/.exec(read('status'))![1]) >> 10 };
}

const heartbeat = await addNodes();
console.log(`${cpus().length} cores, Node.js ${process.version}, load ${loadavg()[0]!.toFixed(1)}`);
await secondsToReady(deployment(100), 100);
await secondsToReady(ordered(10, 10), 100);
if (process.env.REPLICAS) {
  await measureReplicas();
} else {
  await measureGates();
  await measureOrder();
}

clearInterval(heartbeat);
controller.kill('SIGKILL');
cluster.close();
await Promise.all([workspace.remove(), plane.stop()]);
