// The time until a healthy Composition is Ready beside ten that misbehave, against its time alone, in one run.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { loadavg } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { bundle } from '../scripts/bundle.js';
import { connect } from '../src/cluster/kube/connect.ts';
import { API_VERSION, COMPOSITIONS } from '../src/controllers/api/types.ts';
import { findProgram, startControlPlane } from '../test/control-plane/control-plane.ts';
import { Workspace } from '../test/control-plane/workspace.ts';
import * as bad from '../test/controllers/compositions/misbehaving.ts';

/** The trials beside the ten span their first attempts, their timeouts and their first retries. */
const [TRIALS_ALONE, SECONDS_BESIDE, PAUSE] = [10, 75, 700];
const PROGRAM = '.tools/bench-isolation/tideway.cjs';
const namespace = 'tenant';

await bundle(dirname(PROGRAM));
const [plane, silent, workspace] = [await startControlPlane(), await bad.silentServer(), new Workspace()];
const { cluster } = await connect({ kubeconfig: plane.kubeconfig });
const kubectl = (args: string, input?: Buffer) => {
  const flags = [`--kubeconfig=${plane.kubeconfig}`, `--cache-dir=${workspace.folder}`];
  return execFileSync(findProgram('kubectl'), [...flags, ...args.split(' ')], { input });
};
const at = (name: string) => ({ type: COMPOSITIONS, namespace, name });
const create = (name: string, spec: object) =>
  cluster.create(at(name), { apiVersion: API_VERSION, kind: 'Composition', metadata: { name }, spec });
const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];

function repository(name: string, files: Record<string, string>): { git: object } {
  const folder = join(workspace.folder, name);
  for (const [file, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, file)), { recursive: true });
    writeFileSync(join(folder, file), text);
  }
  for (const args of ['init -q', 'add .', '-c user.name=bench -c user.email=bench@example.com commit -qm files']) {
    execFileSync('git', args.split(' '), { cwd: folder });
  }
  return { git: { url: folder } };
}

const configMap = (name: string) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name } });
const chart = repository('chart', {
  'Chart.yaml': 'apiVersion: v2\nname: healthy\nversion: 1.0.0\n',
  'templates/map.yaml': JSON.stringify(configMap('{{ .Release.Name }}')),
});
const HEALTHY: Record<string, (name: string) => object> = {
  inline: (name) => ({ resources: [configMap(name)] }),
  chart: () => chart,
};
const MISBEHAVING = {
  'costly-pattern': { resources: bad.costlyPattern('pattern') },
  'costly-loops': { resources: bad.costlyLoops('loops') },
  'many-expressions': { resources: bad.manyExpressions('many') },
  'many-overrides': { resources: bad.manyOverrides('overrides') },
  'alias-files': repository('files', bad.aliasFiles()),
  'alias-documents': repository('documents', { 'all.yaml': Object.values(bad.aliasFiles()).join('\n---\n') }),
  'silent-git': { git: { url: `git://${silent.address}/r.git` } },
  'silent-http': { git: { url: `http://${silent.address}/r.git` } },
  'silent-fetch': { git: { url: `git://${silent.address}/r.git`, ref: 'a'.repeat(40) } },
  'looping-chart': repository('loop', bad.LOOPING_CHART),
};

let serial = 0;
const times = { alone: { inline: [], chart: [] }, beside: { inline: [], chart: [] } };

/** Creates one healthy Composition of each kind in turn, and notes the milliseconds until it is Ready. */
async function trial(into: Record<string, number[]>): Promise<void> {
  for (const [kind, specOf] of Object.entries(HEALTHY)) {
    const [name, start, stop] = [`healthy-${serial++}`, performance.now(), new AbortController()];
    const { resourceVersion } = (await create(name, specOf(name))).metadata;
    const timer = setTimeout(() => stop.abort(), 60_000);
    const collection = { ...at(name), fields: { 'metadata.name': name } };
    for await (const { object } of cluster.watch(collection, resourceVersion, stop.signal)) {
      if (object?.status?.simplified.status === 'Ready') break;
    }
    if (stop.signal.aborted) throw new Error(`A healthy ${kind} Composition was not Ready within a minute.`);
    clearTimeout(timer);
    into[kind].push(performance.now() - start);
    await sleep(PAUSE);
  }
}

async function slowestProbe(port: number, signal: AbortSignal): Promise<number> {
  let slowest = 0;
  for (; !signal.aborted; await sleep(100)) {
    const start = performance.now();
    const answer = await fetch(`http://127.0.0.1:${port}/healthz`, { signal: AbortSignal.timeout(5000) }).then(
      (response) => response.text(),
      () => undefined,
    );
    slowest = Math.max(slowest, answer === 'ok\n' ? performance.now() - start : Infinity);
  }
  return slowest;
}

let controller;
try {
  kubectl('apply --server-side -f -', execFileSync(process.execPath, [PROGRAM, 'manifests', '--crds']));
  kubectl('wait --for=condition=Established crd --all');
  kubectl(`create namespace ${namespace}`);
  kubectl(`-n ${namespace} create rolebinding edit --clusterrole=edit --serviceaccount=${namespace}:default`);
  const flags = [`--kubeconfig=${plane.kubeconfig}`, '--allow-local-git', '--listen=127.0.0.1:0'];
  const env = { ...process.env, PATH: dirname(findProgram('helm')) + delimiter + process.env.PATH };
  controller = spawn(process.execPath, [PROGRAM, 'controller', ...flags], { env, stdio: ['ignore', 'ignore', 'pipe'] });
  const { port } = JSON.parse((await once(createInterface(controller.stderr), 'line'))[0]);

  for (let round = 0; round < 3; round++) await trial({ inline: [], chart: [] });
  for (let round = 0; round < TRIALS_ALONE; round++) await trial(times.alone);

  const probing = new AbortController();
  const probe = slowestProbe(port, probing.signal);
  await Promise.all(Object.entries(MISBEHAVING).map(([name, spec]) => create(name, spec)));
  for (const end = Date.now() + SECONDS_BESIDE * 1000; Date.now() < end;) await trial(times.beside);
  probing.abort();
  for (const name of Object.keys(MISBEHAVING)) {
    const error = (await cluster.get(at(name))).status?.simplified.error;
    console.log(`${name}: ${error?.slice(0, 130) ?? 'NO ERROR IN ITS STATUS'}`);
    if (!error) process.exitCode = 1;
    await cluster.delete(at(name));
  }
  await sleep(3000);
  for (let round = 0; round < TRIALS_ALONE; round++) await trial(times.alone);

  for (const kind of Object.keys(HEALTHY)) {
    const [alone, beside] = [times.alone[kind], times.beside[kind]];
    const ratio = (time: number) => (time / median(alone)).toFixed(2);
    console.log(
      `healthy ${kind}: ${median(alone).toFixed(0)} ms alone, ${median(beside).toFixed(0)} ms beside them, ` +
        `${ratio(median(beside))} × (goal: 2); the first of ${beside.length} ${ratio(beside[0])} ×, ` +
        `the slowest ${ratio(Math.max(...beside))} ×; the slowest alone ${ratio(Math.max(...alone))} ×`,
    );
    if (median(beside) > 2 * median(alone)) process.exitCode = 1;
  }
  console.log(`slowest answer of /healthz: ${(await probe).toFixed(0)} ms (its probe allows 5000)`);
  console.log(`connections to the silent remote after the deletions: ${silent.connections()}`);
  console.log(`load average: ${loadavg()[0].toFixed(1)}`);
  if ((await probe) > 5000 || silent.connections() > 0) process.exitCode = 1;
} finally {
  controller?.kill();
  silent.close();
  cluster.close();
  await Promise.all([plane.stop(), workspace.remove()]);
}
