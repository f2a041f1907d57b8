import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { checkPaths } from '../../src/app/check.ts';
import { parseSnapshot } from '../../src/load/config/snapshot-file.ts';
import type { DeployerName } from '../../src/model/stack.ts';
import { findingsJson } from '../../src/report/findings-json.ts';
import { coverageInWords } from '../../src/report/findings-wording.ts';
import {
  annotated,
  briefOf,
  checked,
  deployment,
  filesOf,
  helmHook,
  job,
  load,
  mountsClaim,
  mountsSecret,
  operator,
  rights,
  runs,
  service,
  wave,
  webhook,
  type Sketches,
} from '../check/sketches.ts';
import { folderWith } from '../cli.ts';
import { clusterWith, definition, failing, snapshotOf, textOf } from './clusters.ts';

type Lines = Extract<Sketches, readonly unknown[]>;

/** All findings, advice included. One of both install and update is listed once. */
async function found(input: Lines, live: Lines, as: DeployerName = 'helm', earlier?: Lines) {
  const before = earlier && (await load(earlier, as)).root;
  return (await checked(input, as, { snapshot: await snapshotOf(live), before })).findings.map(briefOf);
}

const usesKey = (key: string, more = '') =>
  `containers: [{name: c, env: [{name: V, valueFrom: {secretKeyRef: {name: login, key: ${key}${more}}}}]}]`;
const web = deployment('web', '', usesKey('password'));
const login = (key: string) => `Secret login stringData: {${key}: x}`;
const claim = 'PersistentVolumeClaim data spec: {storageClassName: fast}';
const missing = (what: string) => [`install deadlock not-on-cluster: ${what}`];
const mayMiss = (what: string) => [`install unproven not-on-cluster: ${what}`];

describe('what the input does not bring', () => {
  it.each<[string, Lines, Lines, string[]]>([
    ['a Secret that is there', [web], [login('password')], []],
    ['a Secret that is not', [web], ['Secret other/login'], missing('Deployment/web')],
    ['a key', [web], [login('pasword')], missing('Deployment/web')],
    ['a key that the input lacks too', [web, login('user')], [], missing('Deployment/web')],
    ['an optional key', [deployment('web', '', usesKey('password', ', optional: true'))], [], []],
    ['a storage class', [claim], [], missing('PersistentVolumeClaim/data')],
    ['a class that only names volumes', [claim], ['PersistentVolume /v spec: {storageClassName: fast}'], []],
    ['the class of a claim that exists', [claim], [claim], []],
    ['a priority class', [deployment('web', '', 'priorityClassName: high')], [], missing('Deployment/web')],
    ['an ingress class', ['Ingress.networking.k8s.io web spec: {ingressClassName: a}'], [], missing('Ingress/web')],
    ['a namespace', ['ConfigMap shop/a'], [], missing('ConfigMap/a')],
    ['a kind', ['Widget.example.com one'], [], missing('Widget/one')],
    ['a kind that is served', ['Widget.example.com one'], [definition(['v1'])], []],
    [
      'a kind that the input defines',
      [definition(['v1']), 'Widget.example.com one'],
      [],
      ['install retry needs-retry: Widget/one'],
    ],
    ['a version', ['Widget.example.com/v2 one'], [definition(['v1'])], missing('Widget/one')],
    ['a removed version', ['CronJob.batch/v1beta1 one'], [], missing('CronJob/one')],
    ['a pull Secret', [deployment('web', '', 'imagePullSecrets: [{name: a}]')], [], mayMiss('Deployment/web')],
    [
      'a Secret that a Job may make',
      [web, rights('setup', ''), job('setup', '', 'serviceAccountName: setup')],
      [],
      mayMiss('Deployment/web'),
    ],
    [
      'a Secret that an operator may make',
      [web, 'Widget.example.com one spec: {output: login}'],
      [definition(['v1'])],
      mayMiss('Deployment/web'),
    ],
  ])('%s', async (_, input, live, expected) => {
    expect(await found(input, live, 'kubectl')).toEqual(expected);
  });

  it('stays assumed where the snapshot could not look, and nowhere else', async () => {
    const cluster = failing(await clusterWith([definition(['v1'])]), ({ type }) => type.kind === 'Secret' && 403);
    const snapshot = parseSnapshot(await textOf(cluster), 'file');
    const { findings, assumed } = await checked([web, 'Widget.example.com one'], 'helm', { snapshot });
    expect(findings).toEqual([]);
    expect(assumed.flatMap(({ external }) => external ?? [])).toEqual(['Secret login']);
  });

  it('is new only if the change brings it in', async () => {
    const more = deployment('api', '', mountsSecret('token'));
    const options = { snapshot: await snapshotOf([]), before: (await load([web], 'helm')).root };
    const { findings } = await checked([web, more], 'helm', options);
    expect(findings.map(({ change, needers }) => `${change} ${needers[0]!.name}`)).toEqual([
      'new api',
      'unchanged web',
    ]);
  });
});

describe('the update from what runs', () => {
  const migrate = job('migrate', helmHook('pre-upgrade'), usesKey('password'));
  const selecting = (label: string) => `Deployment.apps web spec: {selector: {matchLabels: {app: ${label}}}}`;
  const stored = (...versions: string[]) => definition(['v1', 'v2'], '', `status: {storedVersions: [${versions}]}`);

  it.each<[string, Lines, Lines, string[]]>([
    [
      'a stored version',
      [definition(['v2'])],
      [stored('v1', 'v2')],
      ['update deadlock stored-version-removed: CustomResourceDefinition/widgets.example.com'],
    ],
    ['a version that was migrated', [definition(['v2'])], [stored('v2')], []],
    [
      'a key that comes after its hook',
      [migrate, login('password')],
      [login('user')],
      ['update deadlock wait-cycle: Job/migrate'],
    ],
    ['a key that is there', [migrate, login('password')], [login('password')], []],
    ['a key that another has written', [web, login('user')], [login('user: x, password')], []],
    [
      'an upgrade hook beside a leftover CRD',
      [migrate, login('password'), definition(['v1'])],
      [definition(['v1'])],
      [],
    ],
    ['a selector', [selecting('b')], [selecting('a')], ['update deadlock immutable-field: Deployment/web']],
  ])('%s', async (_, input, live, expected) => {
    expect(await found(input, live)).toEqual(expected);
  });

  it('settles what the earlier revision leaves open', async () => {
    const [input, earlier] = [[definition(['v2'])], [definition(['v1', 'v2'])]];
    expect(await found(input, [stored('v2')], 'helm', earlier)).toEqual([]);
    expect(await found(input, [stored('v1', 'v2')], 'helm', earlier)).toHaveLength(1);
  });
});

describe('objects made at run time', () => {
  const made = (metadata = 'finalizers: [example.com/cleanup]') => [
    definition(['v1']),
    `Widget.example.com other/made metadata: {${metadata}};`,
  ];
  const STRANDED = ['teardown race finalizer-stranded: Widget/made'];
  const stack = (number: number) => [operator('widgets', 'example.com', wave(1)), `Namespace /other ${wave(number)}`];

  it('are stranded if their operator goes before their namespace, or if nothing deletes them', async () => {
    expect(await found(stack(0), made(), 'argocd')).toEqual(['teardown deadlock finalizer-stranded: Widget/made']);
    expect(await found([operator('widgets', 'example.com')], made())).toEqual(STRANDED);
  });

  it('are stranded under Tideway too, unless an owner in the input waits for them', async () => {
    const parent = 'Widget.example.com parent metadata: {finalizers: [example.com/cleanup]};';
    const input = [operator('widgets', 'example.com'), definition(['v1']), parent];
    expect(await found(input, made(), 'tideway')).toEqual(STRANDED);
    const live = await clusterWith([
      definition(['v1']),
      parent,
      'Widget.example.com child metadata: {finalizers: [a.io/b]};',
    ]);
    const text = (await textOf(live)).replace('name: child', 'name: child, owners: [Widget.example.com/parent]');
    expect((await checked(input, 'tideway', { snapshot: parseSnapshot(text, 'file') })).findings).toEqual([]);
  });

  it('are fine if their namespace goes first, or they have no finalizer', async () => {
    expect(await found(stack(2), made(), 'argocd')).toEqual([]);
    expect(await found(stack(0), made(''), 'argocd')).toEqual([]);
  });

  it.each<DeployerName>(['helm', 'tideway'])('are fine under %s if a hook deletes them first', async (as) => {
    const sweep = job('sweep', helmHook('pre-delete'), runs('kubectl delete widgets.example.com --all -A'));
    expect(await found([operator('widgets', 'example.com'), sweep], made(), as)).toEqual([]);
  });

  it('are stranded by an update that prunes their operator', async () => {
    const earlier = [operator('widgets', 'example.com'), 'ConfigMap stays'];
    expect(await found(['ConfigMap stays'], [made(), earlier], 'helm', earlier)).toContain(
      'update race finalizer-stranded: Widget/made',
    );
  });

  it('include a webhook whose backend is in the input', async () => {
    const guard = webhook('policy', 'operations: [DELETE], apiGroups: [""], resources: [configmaps]');
    const input = [deployment('policy', wave(1)), service('policy', wave(1)), 'ConfigMap settings'];
    expect(await found(input, [guard], 'argocd')).toEqual([
      'teardown unproven webhook-unavailable: ConfigMap/settings',
    ]);
  });
});

describe('what others hold', () => {
  const ingress = (name: string, className = 'nginx', path = '/', metadata = '') =>
    `Ingress.networking.k8s.io ${name} ${metadata} spec: {ingressClassName: ${className}, rules: [{host: shop.test, http: {paths: [{path: ${path}, backend: {service: {name: web}}}]}}]}`;
  const classes = ['nginx', 'traefik'].map((name) => `IngressClass.networking.k8s.io /${name}`);
  const ofRelease = ingress('old', 'nginx', '/', annotated({ 'meta.helm.sh/release-name': 'shop' }));
  const nodePort = (name: string) => `Service ${name} spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}]}`;
  const quota = (used: number) => `ResourceQuota team spec: {hard: {pods: "3"}}, status: {used: {pods: "${used}"}}`;
  const taken = (kind: string) => [`install ${kind} already-taken: Ingress/web`];

  it.each<[string, Lines, Lines, string[]]>([
    ['a host', [ingress('web')], [ingress('other/blog')], taken('deadlock')],
    [
      'a host under another controller',
      [ingress('web', 'traefik')],
      [ingress('other/blog', 'traefik')],
      taken('unproven'),
    ],
    ['a host that may be its own, renamed', [ingress('web')], [ofRelease], taken('unproven')],
    ['another path', [ingress('web')], [ingress('other/blog', 'nginx', '/blog')], []],
    ['another class', [ingress('web')], [ingress('other/blog', 'traefik')], []],
    ['its own host', [ingress('web')], [ingress('web')], []],
    ['a node port', [nodePort('web')], [nodePort('other/blog')], ['install deadlock already-taken: Service/web']],
    ['a full quota', [deployment('web')], [quota(3)], ['install deadlock over-quota: Deployment/web']],
    ['a quota with room', [deployment('web')], [quota(2)], []],
    ['a quota that it fills itself', [deployment('web')], [quota(3), deployment('web')], []],
  ])('%s', async (_, input, live, expected) => {
    expect(await found(input, [classes, live])).toEqual(expected);
  });

  it('counts the nodes that a rollout has', async () => {
    const disk = 'PersistentVolumeClaim data spec: {accessModes: [ReadWriteOnce]}';
    const at = (image: string) => [
      disk,
      deployment('web', '', `containers: [{name: c, image: ${image}}], ${mountsClaim('data')}`),
    ];
    const on = (...nodes: string[]) => found(at('b'), [at('a'), nodes], 'helm', at('a'));
    expect(await on('Node /a', 'Node /b')).toEqual(['update race rollout-blocked: Deployment/web']);
    expect(await on('Node /a')).toEqual([]);
  });
});

describe('a target with a snapshot', () => {
  const chart = {
    'chart/Chart.yaml': 'apiVersion: v2\nname: chart\nversion: 1.0.0\n',
    'chart/templates/all.yaml': `{{ if .Capabilities.APIVersions.Has "example.com/v1/Widget" }}
${filesOf([deployment('web', '', mountsSecret('v{{ .Capabilities.KubeVersion.Minor }}'))])['all.yaml']}{{ end }}`,
  };
  const run = async (snapshot: string) => {
    const text = (await textOf(await clusterWith([definition(['v1'])]))).replace(
      'unseen:',
      'kubernetes: v1.29.3\nunseen:',
    );
    const config = `targets:\n  - {path: chart, snapshot: ${snapshot}}\n`;
    const folder = folderWith({ ...chart, 'prod.yaml': text, 'tideway.yaml': config });
    const start = process.cwd();
    process.chdir(folder);
    return checkPaths([], { namespace: 'app', wait: true }).finally(() => process.chdir(start));
  };

  it("renders with the cluster's capabilities, and gives the age", async () => {
    const review = await run('prod.yaml');
    expect(review.findings[0]!.chain[0]!.text).toContain('Secret app/v29 is neither in the input nor on the cluster');
    expect(coverageInWords(review).at(-1)).toMatch(/^the snapshot prod.yaml is \d+ days old$/);
    const [use] = (findingsJson(review) as any).snapshots;
    expect(use).toMatchObject({ file: 'prod.yaml', takenAt: '2026-01-01T00:00:00Z', unseen: [] });
    expect(Date.now() - use.ageSeconds * 1000 - Date.UTC(2026, 0, 1)).toBeLessThan(60_000);
  });

  it.each([
    ['gone.yaml', 'which is not there'],
    [join('..', 'prod.yaml'), 'leads out of its repository'],
  ])('refuses %s', async (path, message) => {
    await expect(run(path)).rejects.toThrow(message);
  });
});
