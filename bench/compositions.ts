// 1,000 inline Compositions of 4 objects against the bare-HTTP/2 time for those 4,000 writes, on a real control plane.
// The controller runs under the RBAC that `manifests` prints, and impersonates the namespace's account.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { loadavg } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { bundle } from '../scripts/bundle.js';
import { connect } from '../src/cluster/kube/connect.ts';
import { knownType } from '../src/controller-runtime/resource-types.ts';
import { API_VERSION, COMPOSITIONS } from '../src/controllers/api/types.ts';
import { readAuditLog } from '../test/control-plane/audit-log.ts';
import { findProgram, startControlPlane } from '../test/control-plane/control-plane.ts';
import { Workspace } from '../test/control-plane/workspace.ts';

const [COUNT, OBJECTS_EACH, IDLE_SECONDS, REPAIRS] = [1000, 4, 30, 40];
const PROGRAM = '.tools/bench-compositions/tideway.cjs';

await bundle('.tools/bench-compositions');
const plane = await startControlPlane({ audit: true });
const workspace = new Workspace();
const { cluster } = await connect({ kubeconfig: plane.kubeconfig });
const kubectl = (args: string, input?: Buffer) => {
  const flags = [`--kubeconfig=${plane.kubeconfig}`, `--cache-dir=${workspace.folder}`];
  return execFileSync(findProgram('kubectl'), [...flags, ...args.split(' ')], { input, encoding: 'utf8' });
};
const objectsOf = (index: number) =>
  Array.from({ length: OBJECTS_EACH }, (_, each) => ({
    ...{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: `c${index}-${each}` } },
    data: { text: 'x'.repeat(200) },
  }));
const indices = Array.from({ length: COUNT }, (_, index) => index);

async function floorSeconds(namespace: string): Promise<number> {
  kubectl(`create namespace ${namespace}`);
  const { server, token, ca } = plane;
  const details = workspace.write('details.json', { server, token, ca });
  const objects = workspace.write('objects.json', indices.flatMap(objectsOf));
  const start = performance.now();
  const [code] = await once(
    spawn(process.execPath, ['bench/floor.js', details, namespace, objects], { stdio: 'inherit' }),
    'exit',
  );
  if (code !== 0) throw new Error('The floor failed.');
  return (performance.now() - start) / 1000;
}

function controllerKubeconfig(): string {
  kubectl('apply --server-side -f -', execFileSync(process.execPath, [PROGRAM, 'manifests']));
  kubectl('wait --for=condition=Established crd --all');
  kubectl('-n tideway-system delete deployment tideway-controller');
  const config = JSON.parse(readFileSync(plane.kubeconfig, 'utf8'));
  config.users[0].user = { token: kubectl('-n tideway-system create token tideway-controller').trim() };
  return workspace.write('controller-kubeconfig', config);
}

/** Gives the version from which to watch them. */
async function createCompositions(namespace: string): Promise<string> {
  kubectl(`create namespace ${namespace}`);
  kubectl(`-n ${namespace} create rolebinding edit --clusterrole=edit --serviceaccount=${namespace}:default`);
  const inTurn = pLimit(32);
  const create = (index: number) => {
    const name = `c${index}`;
    const body = {
      apiVersion: API_VERSION,
      kind: 'Composition',
      metadata: { name },
      spec: { resources: objectsOf(index) },
    };
    return cluster.create({ type: COMPOSITIONS, namespace, name }, body);
  };
  await Promise.all(indices.map((index) => inTurn(create, index)));
  return (await cluster.list({ type: COMPOSITIONS, namespace, metadataOnly: true })).resourceVersion;
}

async function allReady(namespace: string, version: string): Promise<void> {
  const ready = new Set<string>();
  for await (const event of cluster.watch({ type: COMPOSITIONS, namespace }, version, AbortSignal.timeout(900_000))) {
    const isReady = event.type === 'MODIFIED' && event.object.status?.simplified.status === 'Ready';
    if (isReady && ready.add(event.object.metadata.name).size === COUNT) return;
  }
  throw new Error(`Only ${ready.size} became Ready.`);
}

/** Milliseconds from an edit or a deletion, by turns, until the watch shows the object as declared again. */
async function repairTimes(namespace: string): Promise<number[]> {
  const times: number[] = [];
  for (let trial = 0; trial < REPAIRS; trial++) {
    const address = { type: knownType('v1', 'ConfigMap'), namespace, name: `c${trial}-0` };
    const { resourceVersion } = await cluster.list({ ...address, fields: { 'metadata.name': address.name } });
    const start = performance.now();
    await (trial % 2
      ? cluster.delete(address)
      : cluster.patch(address, { data: { text: '' } }, { manager: 'someone' }));
    const stop = new AbortController();
    for await (const { type, object } of cluster.watch(address, resourceVersion, stop.signal)) {
      if (type !== 'DELETED' && object?.metadata.name === address.name && object.data.text !== '') break;
    }
    stop.abort();
    times.push(performance.now() - start);
  }
  return times.sort((a, b) => a - b);
}

const controllerWrites = () => readAuditLog(plane.auditLog).filter(({ user }) => user.endsWith(':tideway-controller'));

function tallied(writes: ReturnType<typeof controllerWrites>): string {
  const counts = new Map<string, number>();
  for (const { resource, subresource } of writes) {
    const what = subresource ? `${resource}/${subresource}` : resource;
    counts.set(what, (counts.get(what) ?? 0) + 1);
  }
  return [...counts].map(([what, count]) => `${count} ${what}`).join(', ') || 'none';
}

let controller;
try {
  const kubeconfig = controllerKubeconfig();
  await floorSeconds('warm-up');
  const version = await createCompositions('fleet');
  const before = await floorSeconds('floor-before');

  const start = performance.now();
  const flags = [`--kubeconfig=${kubeconfig}`, '--namespace=tideway-system', '--log-level=warn'];
  controller = spawn(process.execPath, [PROGRAM, 'controller', ...flags], { stdio: 'inherit' });
  await allReady('fleet', version);
  const seconds = (performance.now() - start) / 1000;

  // The last Events trail behind the last status.
  await sleep(3000);
  const busy = controllerWrites();
  await sleep(IDLE_SECONDS * 1000);
  const idle = controllerWrites().slice(busy.length);
  const repairs = await repairTimes('fleet');
  const peak = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${controller.pid}/status`, 'utf8'))![1]) / 1024;
  controller.kill();
  await once(controller, 'exit');
  const after = await floorSeconds('floor-after');

  const ratio = seconds / ((before + after) / 2);
  console.log(`floor, ${COUNT * OBJECTS_EACH} writes: ${before.toFixed(1)} s before, ${after.toFixed(1)} s after`);
  console.log(
    `controller's start to ${COUNT} Ready: ${seconds.toFixed(1)} s, ${ratio.toFixed(2)} × the floor (goal: 3)`,
  );
  console.log(`peak memory: ${peak.toFixed(0)} MB (goal: 400)`);
  console.log(`writes until then: ${tallied(busy)}`);
  console.log(`writes in ${IDLE_SECONDS} idle seconds: ${tallied(idle)}`);
  console.log(
    `repair: median ${repairs[REPAIRS / 2].toFixed(0)} ms, slowest of ${REPAIRS} ${repairs.at(-1).toFixed(0)} ms (goal: 1000)`,
  );
  console.log(`load average: ${loadavg()[0].toFixed(1)}`);
  if (ratio > 3 || peak > 400 || idle.some(({ resource }) => resource !== 'leases')) process.exitCode = 1;
} finally {
  controller?.kill('SIGKILL');
  cluster.close();
  await Promise.all([plane.stop(), workspace.remove()]);
}
