// What may fail a check, and what is only advice.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { checkTree } from '../../src/check/check.ts';
import { reviewOf } from '../../src/check/review.ts';
import { parseConfig } from '../../src/load/config/config.ts';
import { loadInputs } from '../../src/load/input.ts';
import { LoadMessages } from '../../src/load/result/result.ts';
import { briefFinding } from '../../src/report/findings-brief.ts';
import { findingsGithub } from '../../src/report/findings-github.ts';
import { findingsJson } from '../../src/report/findings-json.ts';
import { findingsSarif } from '../../src/report/findings-sarif.ts';
import { findingsText } from '../../src/report/findings-text.ts';
import { coloursFor } from '../../src/report/text-format.ts';
import * as s from './sketches.ts';

const { application, briefOf, checked, deployment, faultsOf, wave } = s;
const found = async (...given: Parameters<typeof checked>) => (await checked(...given)).findings.map(briefOf);
const withRule = (objects, rule: string) => ({ 'all.yaml': objects, 'tideway.yaml': `rules: [{name: r, ${rule}}]` });
const textOf = (review, verbose = false) =>
  findingsText(review, { colours: coloursFor({}, {}), width: 500, verbose }).join('\n');

async function reviewed(sketches, as, { config = '', before = undefined as any, ...policy }: any = {}) {
  const messages = new LoadMessages();
  const { severity } = parseConfig(config, 'tideway.yaml', messages);
  expect(messages.problems).toEqual([]);
  const earlier = before && (await s.load(before, as)).root;
  const result = await checked(sketches, as, { severity, before: earlier, phases: policy.phase && [policy.phase] });
  return reviewOf([{ label: '.', result, assumed: [], unread: [] }], { accept: [], ...policy });
}

describe('the operator of a kind', () => {
  const certificate = 'Certificate.cert-manager.io tls spec: {secretName: tls}';
  const client = (name: string, resources: string) => [
    s.rights(name, 'cert-manager.io').map((line) => line.replace('resources: ["*"]', `resources: [${resources}]`)),
    deployment(name, '', `serviceAccountName: ${name}, ${s.mountsSecret('tls')}`),
    certificate,
  ];

  it('is not a workload that may only update it, even beside the CRD', async () => {
    expect(await found(client('shop', 'certificates'), 'helm')).toEqual([]);
    expect(
      faultsOf(await checked([client('shop', 'certificates'), s.crd('Certificate', 'cert-manager.io')], 'argocd')),
    ).toEqual([]);
  });

  it('is a guess where RBAC alone suits, which says how to settle it', async () => {
    const review = await reviewed(client('shop', '"*"'), 'helm');
    expect(review.findings.map(briefOf)).toEqual(['install unproven wait-cycle: Deployment/shop']);
    expect(review.fails).toBe(false);
    expect(review.findings[0]!.chain.map(({ imposedBy }) => imposedBy)).toContain('a guess');
    expect(textOf(review, true)).toMatch(
      /Deployment shop is taken to be the operator.*`operator: shop`.*`operator: false`/s,
    );
  });

  it.each([
    ['shop', 1],
    ['app/sh*', 1],
    ['other/shop', 0],
    ['false', 0],
  ])('is what a rule says: %s', async (operator, deadlocks) => {
    const input = withRule(client('shop', '"*"'), `match: {kind: Certificate}, operator: ${operator}`);
    expect((await checked(input, 'helm')).findings.map(({ kind }) => kind)).toEqual(Array(deadlocks).fill('deadlock'));
  });

  it("is known if it also bears the project's name", async () => {
    expect(faultsOf(await checked(client('cert-manager', '"*"'), 'helm'))).toHaveLength(1);
  });

  it.each([
    ['http.keda.sh', 'unproven'],
    ['keda.sh', 'deadlock'],
    ['networking.k8s.io', 'deadlock'],
  ])(
    "that has the project's name, and another kind's status in %s, gives a finding that is %s",
    async (group, kind) => {
      const status = `{apiGroups: [${group}], resources: [others/status], verbs: [update]}`;
      const rights = s
        .rights('keda-controller', 'keda.sh')
        .map((line) => line.replace('["*"], verbs: ["*"]}', `[scaledobjects], verbs: [update]}, ${status}`));
      const controller = deployment('keda-controller', '', 'serviceAccountName: keda-controller');
      expect(await found([rights, controller, 'ScaledObject.keda.sh web spec: {triggers: []}'], 'helm')).toEqual([
        `teardown ${kind} finalizer-stranded: ScaledObject/web`,
      ]);
    },
  );

  it('hides no known deadlock when it is a guess', async () => {
    const issuer = `Issuer.cert-manager.io ca ${s.annotated({ 'tideway.dev/ready-needs': 'Deployment.apps/shop' })}`;
    const objects = [client('shop', '"*"').slice(0, 2), certificate.replace('}', ', issuerRef: {name: ca}}'), issuer];
    expect((await checked(objects, 'helm', { phases: ['install'] })).findings[0]).toMatchObject({
      kind: 'deadlock',
      guess: undefined,
    });
  });
});

describe('a kind that nothing defines', () => {
  const subscription = (name: string, number: number) =>
    `Subscription.operators.coreos.com/v1alpha1 ${name} ${wave(number)} spec: {name: ${name}}`;
  const skips = (number: number) => s.annotated({ [s.WAVE]: number, [s.OPTIONS]: 'SkipDryRunOnMissingResource=true' });
  const install = (objects) => found(objects, 'argocd', { phases: ['install'] });

  it.each([
    [wave(1), ['install unproven unknown-kind: Mill/one']],
    [wave(3), ['install unproven unknown-kind: Mill/one']],
    [skips(1), ['install unproven wait-cycle: Mill/one']],
    [skips(2), ['install retry needs-retry: Mill/one']],
    [skips(3), []],
  ])('beside a Subscription in wave 2, with %s', async (metadata, expected) => {
    expect(await install([subscription('grain', 2), `Mill.acme.test one ${metadata}`])).toEqual(expected);
  });

  it('is taken to come from the package that is named like it', async () => {
    const objects = [subscription('grain', 0), subscription('acme-operator', 2), `Mill.acme.test one ${skips(1)}`];
    const { findings } = await reviewed(objects, 'argocd');
    expect(findings).toMatchObject([
      { severity: 'warning', guess: { claim: expect.stringContaining('acme-operator') } },
    ]);
  });

  it('is left alone if it comes with the platform, or a rule settles it', async () => {
    const objects = [subscription('grain', 2), 'Mill.acme.test one'];
    expect(await install([subscription('grain', 2), 'Route.route.openshift.io one'])).toEqual([]);
    expect(await install(withRule(objects, 'match: {kind: Mill}, operator: false'))).toEqual([]);
    expect(await install(withRule(objects, 'match: {installs: grain}, provides: {groups: [acme.test]}'))).toEqual([
      'install deadlock unknown-kind: Mill/one',
    ]);
  });
});

describe('Applications that are synced by hand', () => {
  it.each(['', 'automated: {enabled: false}', 'retry: {limit: 0}'])('give advice only: {%s}', async (policy) => {
    const { findings } = await checked({
      'root.yaml': [application('kinds', 0, { policy }), application('user', 0, { policy })],
      'kinds/all.yaml': [s.crd('Widget', 'example.com')],
      'user/all.yaml': ['Widget.example.com one'],
    });
    expect(findings).toMatchObject([
      { kind: 'retry', guess: { claim: expect.stringContaining('Application user has no') } },
    ]);
  });

  it('still deadlock within themselves', async () => {
    const own = [deployment('web', '', s.mountsSecret('login')), `Secret login ${wave(1)}`];
    const result = await checked({ 'root.yaml': [application('shop', 0, { policy: '' })], 'shop/all.yaml': own });
    expect(faultsOf(result)).toEqual(['install deadlock wait-cycle: Deployment/web']);
  });
});

describe("a missing object and its Application's health", () => {
  const present = 'ConfigMap here';
  it.each([
    ['is left out', [3, 4], [present, deployment('shop/web')], 'x', 'retry'],
    ['counts if all are missing', [3, 4], ['ConfigMap shop/late'], 'x', 'deadlock'],
    [
      'does not excuse one that is unhealthy',
      [3, 4],
      [deployment('web', '', s.mountsSecret('s')), 'ConfigMap shop/late'],
      'x',
      'deadlock',
    ],
    [
      'counts if the check reads the sync',
      [3, 4],
      [present, 'ConfigMap shop/late'],
      'obj.status.sync.status',
      'deadlock',
    ],
    ['was left out if it had no check', [3, 3], ['ConfigMap shop/late'], 'x', 'retry'],
    ['counted if it had one', [3, 3], [present, deployment('shop/web')], 'x', 'deadlock'],
  ] as const)('%s in %j', async (_, version, objects, script, kind) => {
    const { root, options } = await s.load({
      'root.yaml': [
        s.argoConfig('argoproj.io_Application').replace(': x', `: ${script}`),
        application('early', 1),
        application('late', 2),
      ],
      'early/all.yaml': objects,
      'late/all.yaml': ['Namespace /shop', 'Secret s'],
    });
    const settings = { ...options.settings, argocd: { ...options.settings.argocd, version } };
    expect(checkTree(root, { ...options, settings, phases: ['install'] }).findings[0]?.kind).toBe(kind);
  });
});

it.each([
  ['3.4', 0],
  ['3.6', 1],
])('knows which health checks Argo CD %s bundles', async (version, deadlocks) => {
  const database = `DBInstance.rds.services.k8s.aws db ${s.annotated({ 'tideway.dev/ready-needs': 'Secret/login' })}`;
  const input = {
    'all.yaml': [database, `Secret login ${wave(1)}`],
    'tideway.yaml': `argocd: {version: "${version}"}`,
  };
  expect(faultsOf(await checked(input, 'argocd'))).toHaveLength(deadlocks);
});

describe("a chart's values", () => {
  const monitoring = (helm: string) => [
    application('monitoring', 1, { source: `chart: kube-prometheus-stack, helm: {${helm}}` }),
    'ServiceMonitor.monitoring.coreos.com web',
  ];
  const OFF = 'values: "crds: {enabled: no}"';
  it.each([
    [String.raw`values: "crds:\n  enabled: true\ngrafana:\n  enabled: false"`, ['deadlock']],
    [String.raw`values: "# crds:\n#  enabled: false\ngrafana: {crds: {enabled: false}}"`, ['deadlock']],
    [OFF, []],
    [`${OFF}, valuesObject: {other: 1}`, ['deadlock']],
    [`${OFF}, parameters: [{name: crds.enabled, value: "true"}]`, ['deadlock']],
    ['values: "crds: [unclosed"', []],
    ['valueFiles: [more.yaml]', ['unproven']],
    ['valueFiles: [more.yaml], valuesObject: {crds: {enabled: true}}', ['deadlock']],
  ])('are matched by path: %s', async (helm, kinds) => {
    const { findings } = await checked(monitoring(helm), 'argocd', { phases: ['install'] });
    expect(findings.map(({ kind }) => kind)).toEqual(kinds);
  });
});

describe('under Flux', () => {
  const release = (more: string, template: string, other = 'Namespace /other') => ({
    'root.yaml': [
      `HelmRelease.helm.toolkit.fluxcd.io/v2 shop spec: {chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system}}}, ${more}}`,
      s.kustomization('base'),
    ],
    'base/all.yaml': [other],
    'chart/Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0\n',
    'chart/templates/all.yaml': [template],
  });
  const install = (input) => found(input, 'flux', { phases: ['install'] });

  it.each([
    ['', ['install race early-write: ConfigMap/c']],
    ['install: {remediation: {retries: 3}}', ['install retry needs-retry: ConfigMap/c']],
    ['install: {remediation: {retries: -1}}', []],
    ['install: {strategy: {name: RetryOnFailure}}', []],
  ])('a HelmRelease retries as it says: {%s}', async (more, expected) => {
    expect(await install(release(more, 'ConfigMap other/c'))).toEqual(expected);
  });

  it('a HelmRelease always retries the look-up of kinds', async () => {
    expect(await install(release('', 'Widget.example.com one', s.crd('Widget', 'example.com')))).toEqual([]);
  });

  it.each([
    ['prune: Disabled', 0],
    ['reconcile: disabled', 0],
    ['prune: enabled', 1],
  ])('an update prunes by %s', async (policy, faults) => {
    const web = deployment('web', '', 'serviceAccountName: web');
    const account = `ServiceAccount web metadata: {annotations: {kustomize.toolkit.fluxcd.io/${policy}}};`;
    const tree = (...objects) => ({ 'root.yaml': [s.kustomization('shop')], 'shop/all.yaml': objects });
    const before = (await s.load(tree(web, account), 'flux')).root;
    expect(faultsOf(await checked(tree(web), 'flux', { before, phases: ['update'] }))).toHaveLength(faults);
  });

  it.each([
    ['app', false],
    ['flux-system', true],
  ])("Namespace %s is Flux's own: %s", async (name, isOwn) => {
    const { assumed } = await checked(
      [`Namespace /${name}`, s.helmRelease('shop').replace(' shop', ` ${name}/shop`)],
      'flux',
    );
    expect(assumed.some(({ code }) => code === 'bootstrapped')).toBe(isOwn);
  });
});

describe("deleting a whole cluster's root", () => {
  const widget = (metadata = '') => `Widget.example.com one ${wave(-1, `finalizers: [example.com/f]${metadata}`)}`;
  const fleet = (installation: string | false, apart = true, stranded = true) => ({
    'root.yaml': [
      installation,
      application('widgets', 1),
      application('shop', 0),
      application('blog'),
      application('wiki'),
    ],
    'widgets/all.yaml': [s.operator('widgets', 'example.com'), stranded && !apart && widget()],
    'shop/all.yaml': ['ConfigMap shop', stranded && apart && widget()],
    'blog/all.yaml': ['ConfigMap blog'],
    'wiki/all.yaml': ['ConfigMap wiki'],
  });
  const ARGO = application('argo', 0, { source: 'chart: argo-cd' });

  it('folds into one line, and fails only in that phase', async () => {
    for (const policy of [{}, { strict: true }, { before: fleet(ARGO, true, false) }]) {
      const review = await reviewed(fleet(ARGO), 'argocd', policy);
      expect(review).toMatchObject({ fails: false, verdict: 'ok', findings: [], folded: [{ kind: 'deadlock' }] });
      expect(textOf(review).match(/.*teardown.*/g)).toEqual([expect.stringContaining('--phase teardown')]);
      expect(findingsGithub(review).join()).not.toContain('finalizer-stranded');
      expect(findingsJson(review)).toMatchObject({ findings: [{ wholeCluster: true, severity: 'warning' }] });
    }
    expect(await reviewed(fleet(ARGO), 'argocd', { phase: 'teardown' })).toMatchObject({ fails: true, folded: [] });
    const config = 'severity: [{phase: teardown, level: error}]';
    expect(await reviewed(fleet(ARGO), 'argocd', { config })).toMatchObject({ fails: true, folded: [] });
  });

  it('is told by the kinds of several projects too', async () => {
    const input = { ...fleet(false), 'blog/all.yaml': ['a.io', 'b.io', 'c.io'].map((group) => s.crd('Thing', group)) };
    expect((await reviewed(input, 'argocd')).fails).toBe(false);
  });

  it("takes in the layers of a Flux cluster, and not one application's Kustomization", async () => {
    const cluster = (namespaces: number) => ({
      'root.yaml': ['base', 'addons', 'apps'].map((name) => s.kustomization(name)),
      'base/all.yaml': ['ConfigMap base'],
      'addons/all.yaml': ['ConfigMap addons'],
      'apps/all.yaml': [
        s.operator('widgets', 'example.com'),
        widget(),
        Array.from({ length: namespaces }, (_, n) => `ConfigMap n${n}/c`),
      ],
    });
    expect(await reviewed(cluster(4), 'flux')).toMatchObject({
      findings: [],
      folded: [{ code: 'finalizer-stranded' }],
    });
    expect(await reviewed(cluster(1), 'flux')).toMatchObject({
      findings: [{ code: 'finalizer-stranded' }],
      folded: [],
    });
  });

  it('is not the removal of an instance that makes up most of the cluster', async () => {
    const { 'root.yaml': instance, ...folders } = fleet(false);
    const input = { ...folders, 'root.yaml': [ARGO, application('instance')], 'instance/all.yaml': instance };
    expect((await reviewed(input, 'argocd')).fails).toBe(true);
  });

  it('is not the removal of one instance, or of one Application of the cluster', async () => {
    expect((await reviewed(fleet(false), 'argocd')).fails).toBe(true);
    expect((await reviewed(fleet(ARGO, false), 'argocd')).fails).toBe(true);
  });
});

describe('severity', () => {
  const stuck = [deployment('web', '', s.mountsSecret('login')), `Secret login ${wave(1)}`];
  const retried = [
    `Secret login ${s.annotated({ 'tideway.dev/apply-needs': 'Deployment.apps/vault' })}`,
    deployment('vault'),
  ];

  it.each([
    [stuck, '{code: wait-cycle, level: warning}', 'warning'],
    [stuck, '{code: wait-cycle, phase: teardown, level: off}', 'error'],
    [stuck, '{level: off}, {phase: install, level: warning}', 'warning'],
    [stuck, '{code: wait-cycle, level: off}', undefined],
    [stuck, '{code: wait-cycle, level: "off"}', undefined],
    [retried, '{code: needs-retry, level: error}', 'error'],
    [retried, '{code: wait-cycle, level: error}', 'note'],
  ])('reaches every format: %#', async (objects, entries, level) => {
    const review = await reviewed(objects, 'argocd', {
      config: `severity: [${entries}]`,
      phase: 'install',
      strict: true,
    });
    const levels = level ? [level] : [];
    expect(review.fails).toBe(level === 'error');
    expect((findingsJson(review) as any).findings.map(({ severity }) => severity)).toEqual(levels);
    expect((findingsSarif(review, '0') as any).runs[0].results.map(({ level }) => level)).toEqual(levels);
    expect(
      findingsGithub(review).flatMap((line) => /^::(\w+)/.exec(line)?.[1]?.replace('notice', 'note') ?? []),
    ).toEqual(levels);
    expect(/wait-cycle|needs-retry/.test(textOf(review))).toBe(!!level);
  });

  it('fails a review only on what is new', async () => {
    const config = 'severity: [{level: error}]';
    expect((await reviewed(retried, 'argocd', { config, before: retried })).fails).toBe(false);
    expect((await reviewed(retried, 'argocd', { config, before: [deployment('vault')] })).fails).toBe(true);
  });

  it.each([
    ['{code: wait-cylce, level: off}', /unknown code "wait-cylce".*wait-cycle/],
    ['{level: on}', /expected error, warning or off/],
    ['{code: wait-cycle}', /level is missing/],
  ])('refuses %s', (entry, message) => {
    const messages = new LoadMessages();
    parseConfig(`\nseverity: [${entry}]`, 'tideway.yaml', messages);
    expect(messages.problems).toMatchObject([{ line: 2, message: expect.stringMatching(message) }]);
  });
});

describe('the deployer that is detected', () => {
  async function deployersOf(files: Record<string, string>) {
    const folder = mkdtempSync(join(tmpdir(), 'tideway-known-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, name)), { recursive: true });
      writeFileSync(join(folder, name), text);
    }
    const inputs = await loadInputs({ paths: [folder], namespace: 'app', follow: true, lenient: true });
    return Object.fromEntries(inputs.flatMap(({ root }) => root.objects.map(({ name }) => [name, root.deployer])));
  }
  const config = (name: string) => `{apiVersion: v1, kind: ConfigMap, metadata: {name: ${name}}}`;
  const chart = (path: string, template: string) => ({
    [`${path}/Chart.yaml`]: 'apiVersion: v2\nname: chart\nversion: 1.0.0\n',
    [`${path}/templates/all.yaml`]: template,
  });

  it('is Argo CD for a chart that a template of Applications names', async () => {
    const template = [
      '{{- range .Values.apps }}',
      'apiVersion: argoproj.io/v1alpha1',
      'kind: Application',
      'spec:',
      '  source:',
      '    path: "apps/{{ . }}"',
      '{{- end }}',
    ].join('\n');
    const files = {
      ...chart('root', template),
      ...chart('apps/shop', config('shop')),
      ...chart('tools/lint', config('lint')),
    };
    expect(await deployersOf(files)).toEqual({ shop: 'argocd', lint: 'helm' });
  });
});

describe('a finding in brief', () => {
  it.each([
    ['it waits', 'it waits (and 1 more like it).'],
    ['it waits (1 of 2)', 'it waits (1 of 2; and 1 more like it).'],
  ])('has one parenthesis after "%s"', async (text, expected) => {
    const users = ['web', 'api'].map((name) => deployment(name, '', s.mountsSecret('login')));
    const [finding] = (await reviewed([...users, `Secret login ${wave(1)}`], 'argocd')).findings;
    expect(briefFinding({ ...finding!, chain: [{ ...finding!.chain[0]!, text }] }).text).toBe(
      `deadlock[wait-cycle] in install: ${expected}`,
    );
  });
});
