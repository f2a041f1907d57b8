// Times `tideway check` as a whole process against its floors: Node.js alone, and a bare parse of the same YAML.
// From the project's root: npm run bench -- check
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { dump } from 'js-yaml';

const RUNS = Number(process.env.RUNS ?? 5);
const PROGRAM = resolve(process.env.TIDEWAY ?? 'dist/tideway.cjs');
const OBJECTS_PER_TEAM = 20;

/** A team's namespace: an operator with its RBAC and resources, a hook, and two services with what they mount. */
function team(index: number): object[] {
  const namespace = `team-${index}`;
  const base = (index % 50) * 4;
  const object = (apiVersion: string, kind: string, name: string, wave: number, fields: object = {}, marks = {}) => ({
    apiVersion,
    kind,
    metadata: {
      name,
      ...(kind !== 'Namespace' && { namespace }),
      labels: { 'app.kubernetes.io/name': name, team: namespace },
      annotations: { 'argocd.argoproj.io/sync-wave': `${base + wave}`, ...marks },
      ...(kind === 'Widget' && { finalizers: ['example.com/clean-up'] }),
    },
    ...fields,
  });
  const template = (name: string, spec: object) => ({
    metadata: { labels: { app: name } },
    spec: { containers: [{ name, image: `example.com/${name}:1.0`, ports: [{ containerPort: 8080 }] }], ...spec },
  });
  const deployment = (name: string, wave: number, spec: object) =>
    object('apps/v1', 'Deployment', name, wave, {
      spec: { replicas: 2, selector: { matchLabels: { app: name } }, template: template(name, spec) },
    });
  const rbac = 'rbac.authorization.k8s.io';
  const service = (name: string) => [
    object('v1', 'ServiceAccount', name, 0),
    object('v1', 'ConfigMap', name, 0, { data: { mode: 'production', team: namespace } }),
    object('cert-manager.io/v1', 'Certificate', name, 1, {
      spec: { secretName: `${name}-tls`, issuerRef: { name: 'own' } },
    }),
    object('v1', 'Service', name, 2, { spec: { selector: { app: name }, ports: [{ port: 80, targetPort: 8080 }] } }),
    deployment(name, 2, {
      serviceAccountName: name,
      volumes: [
        { name: 'settings', configMap: { name } },
        { name: 'tls', secret: { secretName: `${name}-tls` } },
      ],
    }),
  ];
  return [
    object('v1', 'Namespace', namespace, 0),
    object('cert-manager.io/v1', 'Issuer', 'own', 0, { spec: { selfSigned: {} } }),
    object('v1', 'Secret', 'login', 0, { stringData: { user: namespace } }),
    object('v1', 'ServiceAccount', 'operator', 0),
    object(`${rbac}/v1`, 'Role', 'operator', 0, {
      rules: [{ apiGroups: ['example.com'], resources: ['*'], verbs: ['*'] }],
    }),
    object(`${rbac}/v1`, 'RoleBinding', 'operator', 0, {
      roleRef: { apiGroup: rbac, kind: 'Role', name: 'operator' },
      subjects: [{ kind: 'ServiceAccount', name: 'operator', namespace }],
    }),
    deployment('operator', 1, { serviceAccountName: 'operator' }),
    ...['one', 'two'].map((name) => object('example.com/v1', 'Widget', name, 3, { spec: { size: 3 } })),
    object(
      'batch/v1',
      'Job',
      'migrate',
      1,
      { spec: { template: template('migrate', { volumes: [{ name: 'login', secret: { secretName: 'login' } }] }) } },
      { 'argocd.argoproj.io/hook': 'Sync' },
    ),
    ...service('web'),
    ...service('api'),
  ];
}

function writeInput(folder: string, objects: number, faultEvery = 0): string {
  mkdirSync(folder);
  const teams = Array.from({ length: objects / OBJECTS_PER_TEAM }, (_, index) => {
    const text = team(index)
      .map((object) => dump(object))
      .join('---\n');
    const isFaulty = faultEvery > 0 && index % faultEvery === 0;
    return isFaulty ? text.replace(/(kind: Secret\n[^]*?sync-wave: )\S+/, "$1'999'") : text;
  });
  writeFileSync(join(folder, 'all.yaml'), teams.join('---\n'));
  return folder;
}

/** Larger objects that need little of each other. */
function writeDeployments(folder: string, count: number): string {
  mkdirSync(folder);
  const documents = Array.from({ length: count }, (_, index) => dump(team(index).at(-1)));
  writeFileSync(join(folder, 'all.yaml'), documents.join('---\n'));
  return folder;
}

/** The teams under five webhooks that fail closed on every request. Their backends come up first, and go last. */
function writeGuarded(folder: string, objects: number): string {
  const webhooks = Array.from({ length: 5 }, (_, index) => {
    const [name, namespace] = [`policy-${index}`, 'policies'];
    const metadata = (wave: number) => ({ name, annotations: { 'argocd.argoproj.io/sync-wave': `${wave}` } });
    const labels = { app: name };
    const pod = { metadata: { labels }, spec: { containers: [{ name, image: `example.com/${name}:1.0` }] } };
    const webhook = {
      name: `${name}.example.com`,
      failurePolicy: 'Fail',
      clientConfig: { service: { name, namespace } },
      namespaceSelector: {
        matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator: 'NotIn', values: [namespace] }],
      },
      rules: [{ apiGroups: ['*'], apiVersions: ['*'], resources: ['*'], operations: ['*'] }],
    };
    return [
      {
        apiVersion: 'v1',
        kind: 'Service',
        metadata: { ...metadata(-1), namespace },
        spec: { selector: labels, ports: [{ port: 443 }] },
      },
      {
        apiVersion: 'apps/v1',
        kind: 'Deployment',
        metadata: { ...metadata(-1), namespace },
        spec: { selector: { matchLabels: labels }, template: pod },
      },
      {
        apiVersion: 'admissionregistration.k8s.io/v1',
        kind: 'ValidatingWebhookConfiguration',
        metadata: metadata(-1),
        webhooks: [webhook],
      },
    ];
  });
  writeInput(folder, objects);
  writeFileSync(
    join(folder, 'webhooks.yaml'),
    webhooks
      .flat()
      .map((object) => dump(object))
      .join('---\n'),
  );
  return folder;
}

/** Counts the findings that fail the check, and those of them that have a checked fix, which comes as a diff. */
function countFixes(folder: string): { faults: number; fixes: number } {
  const args = [PROGRAM, 'check', folder, '--strict', '--format', 'json'];
  const { stdout } = spawnSync(process.execPath, args, { maxBuffer: 2 ** 28, encoding: 'utf8' });
  const { findings } = JSON.parse(stdout) as { findings: { kind: string; diff?: string }[] };
  const faults = findings.filter(({ kind }) => kind === 'deadlock' || kind === 'race');
  return { faults: faults.length, fixes: faults.filter(({ diff }) => diff).length };
}

const scratch = mkdtempSync(join(tmpdir(), 'tideway-bench-'));
const peakFile = join(scratch, 'peak');
const recordPeak = join(scratch, 'record-peak.cjs');
writeFileSync(
  recordPeak,
  `process.on('exit', () => require('fs').writeFileSync(${JSON.stringify(peakFile)}, String(process.resourceUsage().maxRSS)))`,
);

interface Work {
  readonly args: string[];
  /** The exit code that shows the work was done. */
  readonly status: number;
  readonly seconds: number[];
  megabytes: number;
}
const work = (args: string[], status = 0): Work => ({ args, status, seconds: [], megabytes: 0 });
const check = (folder: string, status = 0) => work([PROGRAM, 'check', folder, '--strict'], status);
const parse = (folder: string) =>
  work([
    '-e',
    `require('js-yaml').loadAll(require('fs').readFileSync(${JSON.stringify(join(folder, 'all.yaml'))}, 'utf8'))`,
  ]);

try {
  const [small, large, huge] = [20, 10_000, 100_000].map((size) => writeInput(join(scratch, `${size}`), size));
  const deployments = writeDeployments(join(scratch, 'deployments'), 10_000);
  const faulty = writeInput(join(scratch, 'faulty'), 10_000, 10);
  const works = {
    'node -e 0': work(['-e', '0']),
    'check 20': check(small!),
    'parse 10,000': parse(large!),
    'check 10,000': check(large!),
    'check 10,000 with 50 faults': check(faulty, 1),
    'check 20,000': check(writeInput(join(scratch, 'unguarded'), 20_000)),
    'check 20,000 under 5 webhooks': check(writeGuarded(join(scratch, 'guarded'), 20_000)),
    'check 100,000': check(huge!),
    'parse 10,000 Deployments': parse(deployments),
    'check 10,000 Deployments': check(deployments),
  };
  for (let run = 0; run < RUNS; run++) {
    for (const [name, one] of Object.entries(works)) {
      const start = performance.now();
      const { status, stderr } = spawnSync(process.execPath, ['--require', recordPeak, ...one.args], {
        maxBuffer: 2 ** 28,
        timeout: 300_000,
      });
      one.seconds.push((performance.now() - start) / 1000);
      if (status !== one.status) throw new Error(`${name} exited with ${status}: ${stderr}`);
      one.megabytes = Math.max(one.megabytes, Number(readFileSync(peakFile, 'utf8')) / 1024);
    }
  }

  const median = (name: keyof typeof works) => works[name].seconds.toSorted((a, b) => a - b)[Math.floor(RUNS / 2)]!;
  const names = Object.keys(works) as (keyof typeof works)[];
  console.table(
    Object.fromEntries(
      names.map((name) => [name, { seconds: +median(name).toFixed(2), MB: Math.round(works[name].megabytes) }]),
    ),
  );
  const ratios = [
    ['check 20', 'node -e 0', 3],
    ['check 10,000', 'parse 10,000', 3],
    ['check 10,000 with 50 faults', 'check 10,000', 3],
    ['check 10,000 Deployments', 'parse 10,000 Deployments', 3],
    ['check 100,000', 'check 10,000', 12],
  ] as const;
  console.table(
    Object.fromEntries(
      ratios.map(([name, floor, target]) => [
        `${name} / ${floor}`,
        { ratio: +(median(name) / median(floor)).toFixed(2), target },
      ]),
    ),
  );
  const { faults, fixes } = countFixes(faulty);
  console.table({
    'faults found': { measured: faults, target: 50 },
    'faults with a checked fix': { measured: fixes, target: 50 },
    'MB under 5 webhooks': { measured: Math.round(works['check 20,000 under 5 webhooks'].megabytes), target: 250 },
  });
} finally {
  rmSync(scratch, { recursive: true });
}
