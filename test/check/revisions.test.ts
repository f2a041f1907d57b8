// In an update an object can exist and still be the old one. Each fault has a look-alike that must stay quiet.
import { describe, expect, it } from 'vitest';
import { checkTree } from '../../src/check/check.ts';
import { perPhase } from '../../src/check/findings/both-phases.ts';
import { findingLines } from '../../src/report/findings-text.ts';
import { coloursFor } from '../../src/report/text-format.ts';
import * as s from './sketches.ts';
import { table, update } from './update-tables.ts';

const { deployment, helmHook, job, runs, wave } = s;

const PRE = helmHook('pre-upgrade');
const STUCK = 'deadlock wait-cycle: Job/migrate';

describe('a key', () => {
  const env = (key: string, more = '') =>
    `containers: [{name: c, env: [{name: V, valueFrom: {secretKeyRef: {name: db, key: ${key}, ${more}}}}]}]`;
  const gains = (metadata = '') => `Secret db ${metadata} stringData: {user: a«|, URL: hunter2»}`;
  const loses = (metadata = '') => `Secret db ${metadata} stringData: {user: a«, URL: hunter2|»}`;
  const hook = (spec: string) => `«|${job('migrate', PRE, spec)}»`;
  const fromAll = (script: string, more = '') =>
    `containers: [{name: c, command: [sh, -c, '${script}'], envFrom: [{secretRef: {name: db}${more}}]}]`;
  const mounted = (mount: string, source = '', command = 'run') =>
    `containers: [{name: c, command: [sh, -c, '${command}'], volumeMounts: [{name: v, mountPath: /db, ${mount}}]}], volumes: [{name: v, secret: {secretName: db, ${source}}}]`;
  const web = (key: string, metadata = '') => deployment('web', metadata, env(key));
  const DROPS = 'dropped-while-needed: Deployment/web';

  table([
    ['that is new, in env', 'helm', [gains(), hook(env('URL'))], STUCK],
    ['not one that was there', 'helm', [gains(), hook(env('user'))]],
    ['nor an optional one', 'helm', [gains(), hook(env('URL', 'optional: true'))]],
    ['nor for a later hook', 'helm', [gains(), `«|${job('migrate', helmHook('post-upgrade'), env('URL'))}»`]],
    ['nor one that the old pods got from elsewhere', 'helm', [gains(), hook(env('URL')), web('URL')]],
    ['among the items of a volume', 'helm', [gains(), hook(mounted('', 'items: [{key: URL, path: u}]'))], STUCK],
    ['in a subPath', 'helm', [gains(), hook(mounted('subPath: URL'))], STUCK],
    ['as a file that the command names', 'helm', [gains(), hook(mounted('', '', 'cat /db/URL'))], STUCK],
    ['not if it tests for the file', 'helm', [gains(), hook(mounted('', '', '[ -f /db/URL ] && cat /db/URL'))]],
    ['nor in a volume that is only mounted', 'helm', [gains(), hook(mounted(''))]],
    ['from envFrom, for the kubelet', 'helm', [gains(), hook(fromAll('run $(URL)'))], STUCK],
    ['or for a shell, with a prefix', 'helm', [gains(), hook(fromAll('run ${DB_URL}', ', prefix: DB_'))], STUCK],
    ['not with a default', 'helm', [gains(), hook(fromAll('run ${URL:-none}'))]],
    ['nor in a comment', 'helm', [gains(), hook(fromAll('run # $URL'))]],
    ['nor if the script tests it', 'helm', [gains(), hook(fromAll('[ "$A" = "$URL" ] || run $URL'))]],
    ['nor with no known use', 'helm', [gains(), hook(fromAll('run'))]],
    ['nor beside an unknown source', 'helm', [gains(), hook(fromAll('run $URL', '}, {secretRef: {name: other}'))]],
    ['in a later wave', 'argocd', [gains(wave(1)), web('«user|URL»')], 'deadlock wait-cycle: Deployment/web'],
    ['not in the same wave', 'argocd', [gains(), web('«user|URL»')]],
    ['under Tideway', 'tideway', [gains(), hook(env('URL'))], STUCK],
    [
      'of a Secret that is never updated',
      'kapp',
      [gains(s.annotated({ 'kapp.k14s.io/update-strategy': 'skip' })), web('«user|URL»')],
      'deadlock missing-content: Deployment/web',
    ],
    ['that no revision has', 'helm', [gains(), web('«user|URI»')], 'deadlock missing-content: Deployment/web'],
    ['not of a placeholder', 'helm', ['Secret db', `«|${web('URI')}»`]],
    ['nor if the old pods got it', 'helm', [gains(), web('URI')]],
    [
      'nor if a Job may write it',
      'helm',
      [gains(), web('«user|URI»'), s.rights('gen', ''), job('gen', '', 'serviceAccountName: gen')],
    ],
    ['that is dropped', 'helm', [loses(), web('URL')], `deadlock ${DROPS}`],
    [
      'even after the pods have started',
      'argocd',
      [loses(wave(1)), web('URL'), `ConfigMap last ${wave(2)}`],
      `race ${DROPS}`,
    ],
    ['or under Tideway', 'tideway', [loses(), web('URL')], `race ${DROPS}`],
    [
      'or from a CronJob',
      'flux',
      [loses(), s.cronJob('web', '', env('URL'))],
      'race dropped-while-needed: CronJob/web',
    ],
    ['not with its last use', 'helm', [loses(), web('«URL|user»')]],
    ['nor after the hook that reads it', 'helm', [loses(), hook(env('URL'))]],
    [
      'nor if an operator fills it in',
      'helm',
      [loses(s.annotated({ 'secret-generator.example.com/keys': 'URL' })), web('URL')],
    ],
  ]);

  it('is named, and its value is not', async () => {
    const [finding] = await update('helm', [gains(), hook(env('URL'))]);
    const text = findingLines({ ...finding!, fails: true }, { colours: coloursFor({}, {}), width: 200 }).join('\n');
    expect(text).toContain('Job migrate does not complete until Secret db has the key URL');
    expect(text).not.toContain('hunter2');
  });
});

const version = (name: string, more = 'storage: false', spec = 'x-kubernetes-preserve-unknown-fields: true') =>
  `{name: ${name}, served: true, ${more}, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, ${spec}}}}}}`;
const STORED = 'storage: true';
const definition = (versions: string, metadata = '') =>
  s.crd('Widget', 'example.com', metadata).replace(/}$/, `, versions: [${versions}]}`);
const widget = (name: string, metadata = '', spec = '') => `Widget.example.com/${name} one ${metadata} spec: {${spec}}`;
const chart = (crds: string, templates: string[], root = '') => ({
  [`${root}Chart.yaml`]: 'apiVersion: v2\nname: shop\nversion: 1.0.0\n',
  [`${root}crds/all.yaml`]: [crds],
  [`${root}templates/all.yaml`]: templates,
});
const release = (upgrade: string, crds: string, templates: string[]) => ({
  'root.yaml': [
    s
      .helmRelease('shop', `upgrade: {${upgrade}}`)
      .replace('chart: shop, sourceRef: {kind: HelmRepository', 'chart: ./chart, sourceRef: {kind: GitRepository'),
  ],
  ...chart(crds, templates, 'chart/'),
});

describe('a CRD', () => {
  const gains = definition(`${version('v1', STORED)}«|, ${version('v2')}»`);
  const stops = definition(`${version('v1').replace('true', '«true|false»')}, ${version('v2', STORED)}`);
  const schema = (more: string) => definition(version('v1', STORED, `properties: {size: {enum: [s«|, m»]}${more}}`));
  const NEVER = 'deadlock missing-content: Widget/one';

  table([
    ['in crds/ gets no new version', 'helm', chart(gains, [widget('«v1|v2»')]), NEVER],
    ['which does no harm while it is unused', 'helm', chart(gains, [widget('v1')])],
    ['nor a new field', 'helm', chart(schema('«|, colour: {}»'), [widget('v1', '', '«|colour: red»')]), NEVER],
    ['nor a new value', 'helm', chart(schema(''), [widget('v1', '', 'size: «s|m»')]), NEVER],
    [
      'but a field that neither has is no matter of order',
      'helm',
      chart(schema(''), [widget('v1', '', '«|colour: red»')]),
    ],
    ['and it keeps an old version', 'helm', chart(stops, [widget('v1')])],
    ['of a HelmRelease gets none', 'flux', release('', gains, [widget('«v1|v2»')]), NEVER],
    ['not with Create', 'flux', release('crds: Create', gains, [widget('«v1|v2»')]), NEVER],
    ['but with CreateReplace', 'flux', release('crds: CreateReplace', gains, [widget('«v1|v2»')])],
    [
      'must serve the version of the stored release',
      'flux',
      release('crds: CreateReplace', stops, [widget('«v1|v2»')]),
      'deadlock dropped-while-needed: Widget/one',
    ],
    ['unless Helm writes it later', 'helm', [stops, widget('«v1|v2»')]],
    [
      'among the templates comes after the look-up',
      'helm',
      [gains, widget('«v1|v2»')],
      'deadlock unknown-kind: Widget/one',
    ],
    ...(['argocd', 'flux', 'kapp', 'tideway'] as const).map((as): Row => [
      `is in time under ${as}`,
      as,
      [gains, widget('«v1|v2»')],
    ]),
    ['stops serving a version in use', 'flux', [stops, widget('v1')], 'deadlock dropped-while-needed: Widget/one'],
    ['not one that is given up too', 'flux', [stops, widget('«v1|v2»')]],
  ]);

  it('in crds/ is installed with a chart that the change adds', async () => {
    const { root, options } = await s.load(chart(definition(version('v1', STORED)), [widget('v1')]), 'helm');
    expect(checkTree(root, { ...options, before: { ...root, objects: [] } }).findings).toEqual([]);
  });

  it('of a HelmRelease is fixed with CreateReplace', async () => {
    const [finding] = await update('flux', release('', gains, [widget('«v1|v2»')]));
    expect(finding!.help).toMatch(/^set spec.upgrade.crds: CreateReplace on HelmRelease shop. Checked/);
  });
});

describe('a change to a CRD', () => {
  const moves = (metadata = '') => definition(`«${version('v1', STORED)}|${version('v2', STORED)}»`, metadata);
  const NAME = 'CustomResourceDefinition/widgets.example.com';
  table([
    ['that removes the storage version is refused', 'flux', [moves()], `deadlock stored-version-removed: ${NAME}`],
    ['not in crds/, which is not sent', 'helm', chart(moves(), ['ConfigMap a'])],
    [
      'nor if the version is kept',
      'flux',
      [definition(`«${version('v1', STORED)}|${version('v1')}, ${version('v2', STORED)}»`)],
    ],
    [
      'that removes another version may be',
      'flux',
      [definition(`«${version('v1')}, |»${version('v2', STORED)}`)],
      `unproven stored-version-removed: ${NAME}`,
    ],
  ]);
});

describe('a right', () => {
  const RBAC = 'rbac.authorization.k8s.io';
  const rule = (resource: string, verbs: string, group = 'apps') =>
    `{apiGroups: ["${group}"], resources: [${resource}], verbs: [${verbs}]}`;
  const role = (name: string, rules: string, subject = 'tool', metadata = '') => [
    `Role.${RBAC} ${name} ${metadata} rules: [${rules}]`,
    `RoleBinding.${RBAC} ${name} roleRef: {kind: Role, name: ${name}}, subjects: [{kind: ServiceAccount, name: ${subject}}]`,
  ];
  const hook = (script: string, stage = PRE) => [
    'ServiceAccount tool',
    job('migrate', stage, `serviceAccountName: tool, ${runs(script)}`),
  ];
  const gains = role('a', rule('deployments', 'get«|, patch»'));
  const loses = role('a', rule('deployments', 'get«, patch|»'));
  const PATCH = 'kubectl rollout restart deploy/web';
  const POST = helmHook('post-upgrade');
  const aggregated = [
    `ClusterRole.${RBAC} /all aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: tool}}]}`,
    `ClusterRole.${RBAC} /part metadata: {labels: {part: tool}}; rules: [${rule('nodes', 'get«|, list»', '')}]`,
    `ClusterRoleBinding.${RBAC} /all roleRef: {kind: ClusterRole, name: all}, subjects: [{kind: ServiceAccount, name: tool, namespace: app}]`,
  ];
  const operator = (resources: string, metadata = '') => [
    'ServiceAccount tool',
    role('a', rule(resources, 'update', 'example.com'), 'tool', metadata),
    deployment('widget-operator', '', 'serviceAccountName: tool'),
    s.crd('Widget', 'example.com'),
  ];
  const finalized = `«${widget('v1', 'metadata: {finalizers: [example.com/clean-up]};')}|»`;

  table([
    ['that a Role gains', 'helm', [gains, hook(PATCH)], STUCK],
    ['not one that it had', 'helm', [gains, hook('kubectl get deployment web')]],
    ['nor for a call that may fail', 'helm', [gains, hook(`${PATCH} || true`)]],
    ['nor for a later hook', 'helm', [gains, hook(PATCH, POST)]],
    ['nor if another Role gives it', 'helm', [gains, role('b', rule('"*"', '"*"')), hook(PATCH)]],
    ['nor if an unknown one may', 'helm', [gains, role('b', '')[1]!, hook(PATCH)]],
    [
      'on a subresource',
      'helm',
      [
        role('a', rule('deployments«|, deployments/scale»', 'get, patch')),
        hook('kubectl scale deploy web --replicas 0'),
      ],
      STUCK,
    ],
    ['by aggregation', 'helm', [aggregated, hook('kubectl get nodes')], STUCK],
    [
      'from a further Role',
      'helm',
      [
        role('a', rule('deployments', 'get')),
        role('b', rule('deployments', 'patch')).map((one) => `«|${one}»`),
        hook(PATCH),
      ],
      STUCK,
    ],
    ['by a new subject', 'helm', [role('a', rule('deployments', '"*"'), '«other|tool»'), hook('migrate')], STUCK],
    [
      'not by a further one',
      'helm',
      [role('a', rule('deployments', '"*"'), 'tool«|}, {kind: ServiceAccount, name: other»'), hook('migrate')],
    ],
    ['is a guess if no command shows its use', 'helm', [gains, hook('migrate')], 'unproven wait-cycle: Job/migrate'],
    ['that is dropped', 'helm', [loses, hook(PATCH, POST)], 'deadlock dropped-while-needed: Job/migrate'],
    ['not after its use', 'helm', [loses, hook(PATCH)]],
    ['nor if it moves', 'helm', [loses, role('b', rule('deployments', 'get«|, patch»')), hook(PATCH, POST)]],
    [
      'that removes the finalizer of a pruned object',
      'helm',
      [operator('gadgets«, widgets|»'), finalized],
      'deadlock dropped-while-needed: Widget/one',
    ],
    ['not if it stays', 'helm', [operator('«gadgets, |»widgets'), finalized]],
    ['nor under Tideway, which prunes first', 'tideway', [operator('gadgets«, widgets|»'), finalized]],
  ]);
});

describe('a port', () => {
  const service = (ports: string, metadata = '') =>
    `Service hook ${metadata} spec: {selector: {app: hook}, ports: [${ports}]}`;
  const server = (ports = '', metadata = '') =>
    deployment('hook', metadata, `containers: [{name: c, ports: [${ports}]}]`);
  const webhook = (port: string, metadata = '', operations = '"*"') =>
    s
      .webhook('hook', `operations: [${operations}], apiGroups: [""], resources: [configmaps]`, metadata)
      .replace('namespace: app', `namespace: app, port: ${port}`);
  const config = (number: number) => `ConfigMap settings ${wave(number)}`;
  const REFUSED = 'deadlock webhook-unavailable: ConfigMap/settings';
  const api = (port: string) =>
    `APIService.apiregistration.k8s.io /v1.example.com spec: {service: {name: hook, namespace: app, port: ${port}}}`;
  const gains = service('{port: 443}«|, {port: 9443}»', wave(2));
  const moves = service('{port: «443|9443»}');
  const ingress = (port: string) =>
    `Ingress.networking.k8s.io in spec: {rules: [{http: {paths: [{backend: {service: {name: hook, port: {${port}}}}}]}}]}`;
  const route = (port: string) =>
    `HTTPRoute.gateway.networking.k8s.io in spec: {rules: [{backendRefs: [{name: hook, port: ${port}}]}]}`;
  const renamed = service('{port: 443, targetPort: «a|b»}');

  table([
    ['that the Service gets after the webhook', 'argocd', [server(), webhook('«443|9443»'), config(1), gains], REFUSED],
    ['not if the webhook is last', 'argocd', [server(), webhook('«443|9443»', wave(3)), config(1), gains]],
    ['nor if it keeps its port', 'argocd', [server(), webhook('443'), config(1), gains]],
    ['nor if it sees no updates', 'argocd', [server(), webhook('«443|9443»', '', 'CREATE'), config(1), gains]],
    [
      'that the old webhook still calls',
      'argocd',
      [server(), moves, config(1), webhook('«443|9443»', wave(2))],
      REFUSED,
    ],
    ['not once it is replaced', 'argocd', [server(), moves, webhook('«443|9443»'), config(1)]],
    ['nor under Tideway', 'tideway', [server(), moves, webhook('«443|9443»'), config(0)]],
    [
      'that is dropped under a webhook',
      'helm',
      [server(), moves, webhook('443')],
      'race dropped-while-needed: ValidatingWebhookConfiguration/hook',
    ],
    [
      'that only the new pods name',
      'argocd',
      [renamed, config(1), server('{name: «a|b»}', wave(2)), webhook('443')],
      REFUSED,
    ],
    [
      'not before the Service leads there',
      'argocd',
      [config(-1), renamed, server('{name: «a|b»}', wave(2)), webhook('443')],
    ],
    [
      'of an APIService',
      'argocd',
      [server(), api('«443|9443»'), gains],
      'deadlock wait-cycle: APIService/v1.example.com',
    ],
    ['not one that it had', 'argocd', [server(), api('443'), gains]],
    [
      'that an Ingress names',
      'helm',
      [service('{name: «web|http», port: 80}'), ingress('name: web')],
      'race dropped-while-needed: Ingress/in',
    ],
    ['not by its number', 'helm', [service('{name: «web|http», port: 80}'), ingress('number: 80')]],
    ['that a route names', 'flux', [moves, route('443')], 'race dropped-while-needed: HTTPRoute/in'],
    ['not if it follows', 'flux', [moves, route('«443|9443»')]],
  ]);
});

describe('a fault of both install and update', () => {
  const late = (metadata: string) => `Secret login ${metadata}`;
  const user = deployment('web', '', s.mountsSecret('login'));
  const jsonOf = (findings) =>
    findings.flatMap(perPhase).map(({ phase, change, message }) => `${change} ${phase}: ${message}`);

  it('is one finding, with an entry for each phase', async () => {
    const findings = await update('argocd', [`«|${user}»`, `«|${late(wave(1))}»`, 'ConfigMap a']);
    expect(findings.map(({ message }) => message)).toEqual(['install and update cannot finish under Argo CD']);
    expect(jsonOf(findings)).toEqual(
      ['install', 'update'].map((phase) => `new ${phase}: ${phase} cannot finish under Argo CD`),
    );
  });

  it('is one finding if it is advice', async () => {
    const added = [s.crd('Widget', 'example.com'), 'Widget.example.com one'].map((line) => `«|${line}»`);
    const findings = await update('kubectl', [...added, 'ConfigMap a']);
    expect(findings.map(({ message }) => message)).toEqual([
      'install leans on retries under kubectl, and the same holds for the update',
    ]);
    expect(jsonOf(findings)).toEqual(
      ['install', 'update'].map((phase) => `new ${phase}: ${phase} leans on retries under kubectl`),
    );
  });

  it('is of the install alone if the update finds what it needs', async () => {
    const findings = await update('argocd', [user, late(wave('«0|1»' as never))]);
    expect(jsonOf(findings)).toEqual(['new install: install cannot finish under Argo CD']);
  });

  it('is new in the update, even if the install always had it', async () => {
    const reads = 'containers: [{name: c, env: [{name: V, valueFrom: {secretKeyRef: {name: login, key: «a|b»}}}]}]';
    const findings = await update('argocd', [
      deployment('web', '', reads),
      `${late(wave(1))} data: {a: eA==«|, b: eA==»}`,
    ]);
    expect(findings.map(({ change, phase }) => `${change} ${phase}`)).toEqual(['new update', 'unchanged install']);
  });

  it('is old under --phase update if each earlier update had it', async () => {
    const hooks = [job('migrate', s.hook('PreSync'), s.mountsSecret('login')), late(s.hook('PostSync'))];
    expect((await update('argocd', hooks, ['update'])).map(({ change }) => change)).toEqual(['unchanged']);
  });
});
