// 30 releases with needs and uneven start-up times, under Tideway and under `helmfile sync`, each on a control plane
// of its own. From the project's root: npm run bench -- releases
import { execFile } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { dump } from 'js-yaml';
import { connect } from '../src/cluster/kube/connect.ts';
import { readAuditLog } from '../test/control-plane/audit-log.ts';
import { findProgram, startControlPlane } from '../test/control-plane/control-plane.ts';
import { runPods } from '../test/control-plane/kubelet.ts';
import { putClientsOnPath } from '../test/control-plane/programs.ts';
import { Workspace } from '../test/control-plane/workspace.ts';
import { seeded } from '../test/seeded.ts';

const PROGRAM = resolve(process.env.TIDEWAY ?? 'dist/tideway.cjs');
const RELEASES = 30;
const REPEATS = 3;
const random = seeded(Number(process.env.SEED ?? 1));

// Each release needs up to three of the ten before it. Most pods start in 1 to 5 s, and one in four takes 10 to 20 s.
const releases = Array.from({ length: RELEASES }, (_, index) => ({
  name: `r${index}`,
  namespace: `team-${index % 5}`,
  chart: index === 0 ? 'operator' : index % 10 === 5 ? 'database' : index % 10 === 9 ? 'monitored' : 'web',
  needs: [
    ...new Set<number>([
      ...(index < 4 ? [] : random.times(1, 3, () => random.between(Math.max(0, index - 10), index - 1))),
      ...(index % 10 === 9 ? [0] : []),
    ]),
  ],
  startUp: random.chance(25) ? random.between(10_000, 20_000) : random.between(1000, 5000),
}));
const ends: number[] = [];
for (const { needs, startUp } of releases) ends.push(Math.max(0, ...needs.map((need) => ends[need])) + startUp);
const criticalPath = Math.max(...ends) / 1000;

const WORKLOAD = `
{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}"}, data: {version: "{{ .Chart.Version }}"}}
---
apiVersion: v1
kind: Service
metadata: {name: "{{ .Release.Name }}"}
spec: {selector: {app: "{{ .Release.Name }}"}, ports: [{port: 80}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: "{{ .Release.Name }}"}
spec:
  selector: {matchLabels: {app: "{{ .Release.Name }}"}}
  template:
    metadata: {labels: {app: "{{ .Release.Name }}"}, annotations: {start-up: "{{ .Values.startUp }}"}}
    spec:
      containers: [{name: main, image: example.test/app, envFrom: [{configMapRef: {name: "{{ .Release.Name }}"}}]}]
`;
/** What each chart has besides. One brings a kind, one looks its password up, and one asks for that kind. */
const CHARTS = {
  web: '',
  operator: `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: monitors.example.test}
spec:
  group: example.test
  scope: Namespaced
  names: {kind: Monitor, plural: monitors}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`,
  database: `
{{- $old := lookup "v1" "Secret" .Release.Namespace .Release.Name }}
apiVersion: v1
kind: Secret
metadata: {name: "{{ .Release.Name }}"}
data: {password: "{{ dig "data" "password" (randAlphaNum 24 | b64enc) $old }}"}`,
  monitored: `
{{- if .Capabilities.APIVersions.Has "example.test/v1" }}
{apiVersion: example.test/v1, kind: Monitor, metadata: {name: "{{ .Release.Name }}"}}
{{- end }}`,
};

const workspace = new Workspace();
function write(name: string, content: string): void {
  const path = join(workspace.folder, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}
for (const [name, own] of Object.entries(CHARTS)) {
  write(`${name}/Chart.yaml`, `{apiVersion: v2, name: ${name}, version: 1.0.0}`);
  write(`${name}/templates/workload.yaml`, WORKLOAD);
  write(`${name}/templates/own.yaml`, own);
}
const declared = releases.map(({ name, namespace, chart, needs, startUp }) => ({
  ...{ name, namespace, chart: `./${chart}`, values: [{ startUp }] },
  needs: needs.map((need) => `${releases[need].namespace}/${releases[need].name}`),
}));
write('helmfile.yaml', dump({ helmDefaults: { wait: true }, releases: declared }));

/** Installs everything on a fresh control plane, and then runs the same command again. */
async function measure(program: string, ...args: string[]) {
  const plane = await startControlPlane({ audit: true });
  const { cluster } = await connect(plane);
  const started = new Map<string, boolean>();
  const kubelet = await runPods(cluster, undefined, ({ metadata: { uid, annotations } }) => {
    if (started.has(uid)) return started.get(uid) ? 'ready' : 'pending';
    started.set(uid, false);
    setTimeout(() => started.set(uid, true) && kubelet.review(), Number(annotations['start-up']));
    return 'pending';
  });
  const env = { ...process.env, KUBECONFIG: plane.kubeconfig, KUBECACHEDIR: join(workspace.folder, 'cache') };
  const run = (...command: string[]) =>
    promisify(execFile)(command[0], command.slice(1), { cwd: workspace.folder, env });
  const timed = async (): Promise<number> => {
    const start = performance.now();
    await run(program, ...args);
    return (performance.now() - start) / 1000;
  };
  // A Lease is how a run keeps others off, and is no part of what it deploys.
  const writes = (): number =>
    readAuditLog(plane.auditLog).filter(
      ({ user, resource, dryRun }) => user === 'admin' && resource !== 'leases' && !dryRun,
    ).length;
  try {
    const install = await timed();
    const { stdout } = await run('kubectl', 'get', 'monitors,pods', '--all-namespaces', '--output=name');
    const objects = stdout.trim().split('\n').length;
    if (objects !== RELEASES + 3) throw new Error(`${program} left ${objects} pods and Monitors`);
    const before = writes();
    const times: number[] = [];
    for (let repeat = 0; repeat < REPEATS; repeat++) times.push(await timed());
    return { install, again: times.sort((a, b) => a - b)[REPEATS >> 1], writes: (writes() - before) / REPEATS };
  } finally {
    kubelet.stop();
    cluster.close();
    await plane.stop();
  }
}

try {
  putClientsOnPath();
  const ours = await measure(process.execPath, PROGRAM, 'apply', '-f', 'helmfile.yaml');
  const theirs = await measure(findProgram('helmfile'), 'sync');
  const row = ({ install, again, writes }: typeof ours) => ({
    'install (s)': +install.toFixed(1),
    '÷ critical path': +(install / criticalPath).toFixed(2),
    'again (s)': +again.toFixed(2),
    'writes again': writes,
  });
  console.log(`${RELEASES} releases, with a critical path of ${criticalPath.toFixed(1)} s`);
  console.table({ tideway: row(ours), 'helmfile sync': row(theirs) });
  console.table({
    'install: tideway / critical path': { ratio: row(ours)['÷ critical path'], target: 'at most 1.15' },
    'again: helmfile / tideway': { ratio: +(theirs.again / ours.again).toFixed(2), target: 'at least 5' },
  });
} finally {
  await workspace.remove();
}
