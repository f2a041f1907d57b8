// Old and new compete for what only one can have. Each fault has a look-alike that must stay quiet.
import { describe, expect, it } from 'vitest';
import { Checker } from '../../src/check/phases/checker.ts';
import { describeEdits } from '../../src/deployers/contract/edit.ts';
import { reach } from '../../src/prove/progress.ts';
import * as s from './sketches.ts';
import { table, update } from './update-tables.ts';

const { annotated, helmHook, job, wave } = s;

interface Parts {
  kind?: string;
  metadata?: string;
  spec?: string;
  container?: string;
  image?: string;
}

/** Its image changes unless one is given. */
const app = (name: string, pod = '', { kind = 'Deployment.apps', metadata = '', ...parts }: Parts = {}) =>
  `${kind} ${name} ${metadata} spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: "${parts.image ?? 'v«1|2»'}", ${parts.container ?? ''}}], ${pod}}}, ${parts.spec ?? ''}}`;
const rolling = (limits: string, replicas = 1) => ({
  spec: `replicas: ${replicas}, strategy: {rollingUpdate: {${limits}}}`,
});
const RECREATE = { spec: 'strategy: {type: Recreate}' };
const PRUNE_LAST = annotated({ [s.OPTIONS]: 'PruneLast=true' });
const RENAMED = '«old|new»';
const PINNED = 'nodeSelector: {kubernetes.io/hostname: a}';
const PRE = helmHook('pre-upgrade');
const BLOCKED = 'rollout-blocked: Deployment/web';

describe('a volume', () => {
  const claim = (mode = 'Once', more = '') =>
    `PersistentVolumeClaim data spec: {accessModes: [ReadWrite${mode}], ${more}}`;
  const DATA = s.mountsClaim('data');
  const web = (parts?: Parts, pod = '') => app('web', `${DATA}, ${pod}`, parts);
  const fast = (provisioner: string) => [
    claim('Once', 'storageClassName: fast'),
    `StorageClass.storage.k8s.io /fast provisioner: ${provisioner}`,
  ];
  const volume = (source: string) => [claim('Once', 'volumeName: v'), `PersistentVolume /v spec: {${source}}`];
  const beside = `affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}`;
  const hook = (metadata = PRE, pod = '') => `«|${job('migrate', metadata, `${DATA}, ${pod}`)}»`;
  const database = s.statefulSet(
    'db',
    '',
    '',
    'replicas: 2, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce]}}]',
  );
  const RACE = `race ${BLOCKED}`;
  const autoscaler = (least: number) =>
    `HorizontalPodAutoscaler.autoscaling/v2 web spec: {minReplicas: ${least}, scaleTargetRef: {kind: Deployment, name: web}}`;

  table([
    ...(['helm', 'argocd', 'flux', 'kapp', 'eno', 'kubectl', 'tideway'] as const).map((as) => [
      `that is ReadWriteOnce, in a rolling update under ${as}`,
      as,
      [claim(), web()],
      RACE,
    ]),
    ['not if the pods stay as they are', 'helm', [claim(), web({ image: 'v1' })]],
    ['nor with Recreate', 'helm', [claim(), web(RECREATE)]],
    ['nor if one pod may be unavailable', 'helm', [claim(), web(rolling('maxUnavailable: 1'))]],
    ['nor if both limits round to nothing', 'helm', [claim(), web(rolling('maxSurge: 0'))]],
    ['but with 99% of one replica', 'helm', [claim(), web(rolling('maxUnavailable: 99%'))], RACE],
    ['not in a StatefulSet', 'helm', [claim(), web({ kind: 'StatefulSet.apps' })]],
    [
      'nor if Argo CD makes it again',
      'argocd',
      [claim(), web({ metadata: annotated({ [s.OPTIONS]: 'Force=true,Replace=true' }) })],
    ],
    [
      'but if it only replaces it',
      'argocd',
      [claim(), web({ metadata: annotated({ [s.OPTIONS]: 'Replace=true' }) })],
      RACE,
    ],
    [
      'nor if kapp makes it again',
      'kapp',
      [claim(), web({ metadata: annotated({ 'kapp.k14s.io/update-strategy': 'always-replace' }) })],
    ],
    ['nor when it is paused', 'helm', [claim(), web({ spec: 'paused: true' })]],
    ['nor from no replicas', 'helm', [claim(), web({ spec: 'replicas: «0|1»' })]],
    ['nor if the old pod did not mount it', 'helm', [claim(), app('web', `«|${DATA}»`)]],
    ['nor if it is ReadWriteMany', 'helm', [claim('Many'), web()]],
    ['nor on one node', 'helm', [claim(), web({}, PINNED)]],
    ['nor with an affinity to itself', 'helm', [claim(), web({}, beside)]],
    ['for certain on another node', 'helm', [claim(), web({}, 'nodeName: «a|b»')], `deadlock ${BLOCKED}`],
    ['of a class that attaches', 'helm', [fast('ebs.csi.aws.com'), web()], RACE],
    ['not of a local one', 'helm', [fast('rancher.io/local-path'), web()]],
    ['nor of one that is named so', 'helm', [claim('Once', 'storageClassName: nfs-client'), web()]],
    [
      'nor of a driver that does not attach',
      'helm',
      [fast('x.example.com'), 'CSIDriver.storage.k8s.io /x.example.com spec: {attachRequired: false}', web()],
    ],
    ['on a declared disk', 'helm', [volume('csi: {driver: ebs.csi.aws.com}'), web()], RACE],
    ['not on a path of the host', 'helm', [volume('hostPath: {path: /x}'), web()]],
    ['as advice if replicas share it', 'helm', [claim(), web({ spec: 'replicas: 2' })], `unproven ${BLOCKED}`],
    ['also by an autoscaler', 'helm', [claim(), web(), autoscaler(2)], `unproven ${BLOCKED}`],
    ['that is ReadWriteOncePod, on any node', 'helm', [claim('OncePod'), web({}, PINNED)], `deadlock ${BLOCKED}`],
    [
      'in a blue-green Rollout',
      'argocd',
      [claim(), web({ kind: 'Rollout.argoproj.io', spec: 'strategy: {blueGreen: {activeService: web}}' })],
      'race rollout-blocked: Rollout/web',
    ],
    ['for a hook', 'helm', [claim(), web(RECREATE), hook()], 'race already-taken: Job/migrate'],
    ['under Argo CD', 'argocd', [claim(), web(RECREATE), hook(s.hook('PreSync'))], 'race already-taken: Job/migrate'],
    ['under Tideway', 'tideway', [claim('OncePod'), web(RECREATE), hook()], 'deadlock already-taken: Job/migrate'],
    [
      'as advice if it may scale the pod down',
      'helm',
      [claim(), web(RECREATE), hook(PRE, s.runs('kubectl scale deploy/web --replicas=0'))],
      'unproven already-taken: Job/migrate',
    ],
    [
      "on a StatefulSet's own claim",
      'helm',
      [database, `«|${job('migrate', PRE, s.mountsClaim('data-db-1'))}»`],
      'race already-taken: Job/migrate',
    ],
    ['not on one that no pod has', 'helm', [database, `«|${job('migrate', PRE, s.mountsClaim('data-db-2'))}»`]],
    ['not one that follows the pod', 'helm', [claim(), web(RECREATE), hook(PRE, beside)]],
    ['nor one that does not run now', 'helm', [claim(), web(RECREATE), hook(helmHook('pre-install'))]],
    ['nor a Job that has run', 'helm', [claim('OncePod'), web(RECREATE), job('seed', '', DATA)]],
    ['nor for two that shared it', 'helm', [claim(), web(RECREATE), app('files', DATA, RECREATE)]],
    ...(['helm', 'argocd', 'flux', 'kapp', 'eno', 'tideway'] as const).map((as) => [
      `nor for a renamed workload, which ${as} prunes in time`,
      as,
      [claim('OncePod'), app(RENAMED, DATA)],
    ]),
    [
      'but with PruneLast',
      'argocd',
      [claim(), app(RENAMED, DATA, { metadata: PRUNE_LAST })],
      'race already-taken: Deployment/new',
    ],
    [
      'or if the old one is kept',
      'helm',
      [claim('OncePod'), app(RENAMED, DATA, { metadata: annotated({ 'helm.sh/resource-policy': 'keep' }) })],
      'deadlock already-taken: Deployment/new',
    ],
    [
      'or if Tideway would delete data with it',
      'tideway',
      [
        claim('OncePod'),
        app(RENAMED, DATA, {
          kind: 'StatefulSet.apps',
          spec: 'persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}',
        }),
      ],
      'deadlock already-taken: StatefulSet/new',
    ],
  ]);

  it('stops a hook of the install only if that comes after the pod', async () => {
    const faults = async (event: string) =>
      s.faultsOf(
        await s.checked([claim('OncePod'), web(), job('seed', helmHook(event), DATA)], 'helm', { phases: ['install'] }),
      );
    expect(await faults('post-install')).toEqual(['install deadlock already-taken: Job/seed']);
    expect((await faults('pre-install')).join()).not.toContain('already-taken');
  });

  it('says what the race depends on, and has a fix', async () => {
    const [{ chain, fix }] = await update('helm', [claim(), web()], ['update']);
    expect(chain[0].because).toMatch(
      /25% of 1 replica, rounded down to 0\. .* depends on the node that the new pod gets/,
    );
    expect(describeEdits(fix)).toBe('set spec.strategy.rollingUpdate.maxUnavailable: 100% on Deployment web');
  });

  const renamed = (spec: string) => `PersistentVolumeClaim ${RENAMED} spec: {${spec}}`;
  const UNBOUND = 'already-taken: PersistentVolumeClaim/new';
  table([
    ['that a renamed claim names', 'helm', [renamed('volumeName: v')], `deadlock ${UNBOUND}`],
    ['under Tideway', 'tideway', [renamed('volumeName: v')], `deadlock ${UNBOUND}`],
    ['not with a new volume', 'helm', [renamed(`volumeName: ${RENAMED}`)]],
    ['or that alone suits it', 'flux', [renamed('storageClassName: ""'), 'PersistentVolume /v'], `deadlock ${UNBOUND}`],
    ['not if that is renamed too', 'flux', [renamed('storageClassName: ""'), `PersistentVolume /${RENAMED}`]],
    ['nor if it is provisioned', 'helm', [renamed('storageClassName: fast')]],
  ]);
});

describe('a node', () => {
  const PORT = { container: 'ports: [{containerPort: 80, hostPort: 80}]' };
  const OWN_PORT = { container: 'ports: [{containerPort: 80}]' };
  const agent = (name: string, parts: Parts = {}, pod = '') =>
    app(name, pod, { kind: 'DaemonSet.apps', ...PORT, ...parts });
  const SURGE = { spec: 'updateStrategy: {rollingUpdate: {maxSurge: 10%, maxUnavailable: 0}}' };
  const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
  const apart = (more = '', nodes = '', label = 'web') =>
    `affinity: {podAntiAffinity: {${REQUIRED}: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: ${label}}}, ${more}}]}, ${nodes && `nodeAffinity: {${REQUIRED}: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [${nodes}]}]}]}}`}}`;
  const TWO = { spec: 'replicas: 2' };

  table([
    ['with a host port', 'helm', [app('web', '', PORT)], `race ${BLOCKED}`],
    ['for certain on one node', 'helm', [app('web', PINNED, PORT)], `deadlock ${BLOCKED}`],
    ['not with a port of the pod', 'helm', [app('web', PINNED, OWN_PORT)]],
    ['but on hostNetwork', 'helm', [app('web', `hostNetwork: true, ${PINNED}`, OWN_PORT)], `deadlock ${BLOCKED}`],
    ['as advice on any node', 'helm', [app('web', 'hostNetwork: true', OWN_PORT)], `unproven ${BLOCKED}`],
    ['not if the port changes', 'helm', [app('web', PINNED, { container: 'ports: [{hostPort: «80|81»}]' })]],
    ['or its protocol', 'helm', [app('web', PINNED, { container: 'ports: [{hostPort: 53, protocol: «TCP|UDP»}]' })]],
    ['or the node', 'helm', [app('web', 'nodeName: «a|b»', PORT)]],
    ['nor if 25% is a pod', 'helm', [app('web', '', { ...PORT, spec: 'replicas: 4' })]],
    ['for a DaemonSet that surges', 'argocd', [agent('web', SURGE)], 'deadlock rollout-blocked: DaemonSet/web'],
    ['not one that does not', 'argocd', [agent('web')]],
    ['nor one with no host port', 'argocd', [agent('web', { ...SURGE, ...OWN_PORT })]],
    ['nor a renamed one', 'argocd', [agent(RENAMED)]],
    ['nor under Tideway', 'tideway', [agent(RENAMED)]],
    [
      'but with PruneLast',
      'argocd',
      [agent(RENAMED, { metadata: PRUNE_LAST })],
      'deadlock already-taken: DaemonSet/new',
    ],
    [
      'for a second DaemonSet',
      'flux',
      [agent('a'), `«|${agent('b', { image: 'v1' })}»`],
      'deadlock already-taken: DaemonSet/b',
    ],
    [
      'not on other nodes',
      'flux',
      [agent('a', {}, 'nodeSelector: {pool: a}'), `«|${agent('b', { image: 'v1' }, 'nodeSelector: {pool: b}')}»`],
    ],
    ['that anti-affinity forbids, as advice', 'helm', [app('web', apart(), TWO)], `unproven ${BLOCKED}`],
    [
      'on which Tideway prunes nothing early',
      'tideway',
      [app(RENAMED, apart())],
      'unproven already-taken: Deployment/new',
    ],
    ['for certain if all are listed', 'helm', [app('web', apart('', 'a, b'), TWO)], `deadlock ${BLOCKED}`],
    ['not with one to spare', 'helm', [app('web', apart('', 'a, b, c'), TWO)]],
    ['nor within a revision', 'helm', [app('web', apart('matchLabelKeys: [pod-template-hash]', 'a, b'), TWO)]],
    ['nor to other pods', 'helm', [app('web', apart('', 'a, b', 'db'), TWO)]],
    ['nor if an old pod stops first', 'helm', [app('web', apart('', 'a, b'), rolling('maxUnavailable: 1', 2))]],
  ]);

  it.each([
    [agent('web', SURGE), 'remove spec.updateStrategy.rollingUpdate from DaemonSet web'],
    [
      app('web', apart('', 'a, b, c'), { spec: 'replicas: 3' }),
      'set spec.strategy.rollingUpdate.maxUnavailable: 34% on Deployment web',
    ],
  ])('has a fix that stops one old pod', async (workload, expected) => {
    const [{ fix }] = await update('helm', [workload], ['update']);
    expect(describeEdits(fix)).toBe(expected);
  });
});

describe('a Service', () => {
  const exposed = (name: string, port = '30080', metadata = '') =>
    `Service ${name} ${metadata} spec: {type: NodePort, ports: [{port: 80, nodePort: ${port}}]}`;
  const TAKEN = 'already-taken: Service/new';
  const balanced = (metadata = '') =>
    `Service ${RENAMED} ${metadata} spec: {type: LoadBalancer, loadBalancerIP: 10.0.0.1, ports: [{port: 80}]}`;
  const moved = [exposed('old', '«30080|30081»'), `«|${exposed('new')}»`];
  const group = annotated({ 'eno.azure.io/readiness-group': '«1|0»' });
  const manual = (policy: string) => ({
    'root.yaml': [s.application('shop', 0, { policy })],
    'shop/all.yaml': [exposed(RENAMED)],
  });

  table([
    ['that is renamed with its node port', 'helm', [exposed(RENAMED)], `deadlock ${TAKEN}`],
    ['under Flux', 'flux', [exposed(RENAMED)], `deadlock ${TAKEN}`],
    ['under kapp, which deletes at the same time', 'kapp', [exposed(RENAMED)], `race ${TAKEN}`],
    ['under kubectl, which does not prune', 'kubectl', [exposed(RENAMED)], `deadlock ${TAKEN}`],
    ['not under Argo CD, which prunes first', 'argocd', [exposed(RENAMED)]],
    ['but with PruneLast', 'argocd', [exposed(RENAMED, '30080', PRUNE_LAST)], `deadlock ${TAKEN}`],
    [
      'or in a later wave',
      'argocd',
      [exposed(RENAMED, '30080', annotated({ [s.WAVE]: '«1|0»' }))],
      `deadlock ${TAKEN}`,
    ],
    ['or with no prune', 'argocd', manual('automated: {}'), `deadlock ${TAKEN}`],
    ['as advice if a person syncs', 'argocd', manual(''), `unproven ${TAKEN}`],
    ['not under Eno, which tries again', 'eno', [exposed(RENAMED)]],
    ['unless the old one is in a later group', 'eno', [exposed(RENAMED, '30080', group)], `deadlock ${TAKEN}`],
    ['not under Tideway', 'tideway', [exposed(RENAMED)]],
    ['nor with a new port', 'helm', [exposed(RENAMED, '«30080|30081»')]],
    ['nor with the same name', 'helm', [exposed('web')]],
    ['whose port moves, which a dry run refuses', 'flux', moved, `deadlock ${TAKEN}`],
    ['not if Helm sends the old one first', 'helm', moved],
    ['but if it does not', 'helm', moved.toReversed(), `race ${TAKEN}`],
    ['not under Tideway', 'tideway', moved.toReversed()],
    [
      'that swaps ports',
      'tideway',
      [exposed('old', '«30080|30081»'), exposed('new', '«30081|30080»')],
      'deadlock already-taken: Service/old',
    ],
    ['with a fixed cluster IP', 'helm', [`Service ${RENAMED} spec: {clusterIP: 10.96.0.10}`], `deadlock ${TAKEN}`],
    ['with the address of a load balancer', 'argocd', [balanced(PRUNE_LAST)], `deadlock ${TAKEN}`],
    ['not under Helm, which prunes before it waits', 'helm', [balanced()]],
    ['nor under Tideway', 'tideway', [balanced()]],
    ['not a headless one', 'helm', [`Service ${RENAMED} spec: {clusterIP: None}`]],
  ]);

  it('is pruned by Tideway only after the hook that its successor waits for', async () => {
    const [before, after] = await Promise.all([
      s.load([exposed('old')], 'tideway'),
      s.load([exposed('new'), job('migrate', PRE)], 'tideway'),
    ]);
    const { graph, network } = new Checker(after.root, { ...after.options, before: before.root }).analysisOf('update');
    const eventOf = (name: string, step: string) =>
      graph.events.findIndex((one) => one.object?.name === name && one.step === step);
    const happensWithout = (event: number, other: number) => reach(network, new Set([other])).has(event);
    expect(happensWithout(eventOf('old', 'deleting'), eventOf('migrate', 'ready'))).toBe(false);
    expect(happensWithout(eventOf('old', 'deleting'), eventOf('new', 'applied'))).toBe(true);
    expect(happensWithout(eventOf('new', 'applied'), eventOf('old', 'gone'))).toBe(false);
  });

  it('cannot be installed beside another with its node port', async () => {
    expect(s.faultsOf(await s.checked([exposed('old'), exposed('new')], 'helm'))).toEqual([
      `install deadlock ${TAKEN}`,
    ]);
    expect(s.faultsOf(await s.checked([exposed('dev/web'), exposed('prod/web')], 'kubectl'))).toEqual([]);
  });
});

describe('an Ingress', () => {
  const ingress = (name: string, { className = 'nginx', path = '/', metadata = '' } = {}) =>
    `Ingress.networking.k8s.io ${name} ${metadata} spec: {ingressClassName: ${className}, rules: [{host: shop.example.com, http: {paths: [{path: ${path}, backend: {service: {name: web}}}]}}]}`;
  const TAKEN = 'already-taken: Ingress/new';
  const canary = annotated({ 'nginx.ingress.kubernetes.io/canary': 'true' });
  const noWebhook = s.helmRelease('ingress-nginx', 'values: {controller: {admissionWebhooks: {enabled: false}}}');

  table([
    ['that is renamed under ingress-nginx', 'helm', [ingress(RENAMED)], `deadlock ${TAKEN}`],
    ['under Flux', 'flux', [ingress(RENAMED)], `deadlock ${TAKEN}`],
    ['not if the webhook is off', 'flux', [ingress(RENAMED), noWebhook]],
    ['nor under Argo CD', 'argocd', [ingress(RENAMED)]],
    ['nor under Tideway', 'tideway', [ingress(RENAMED)]],
    ['nor under another controller', 'helm', [ingress(RENAMED, { className: 'traefik' })]],
    ["nor under F5's", 'helm', [ingress(RENAMED, { metadata: annotated({ 'nginx.org/hsts': 'true' }) })]],
    ['nor into another class', 'helm', [ingress(RENAMED, { className: 'nginx«|-inner»' })]],
    ['nor with another path', 'helm', [ingress(RENAMED, { path: '/«|shop»' })]],
    ['nor for a canary', 'helm', [ingress('old'), `«|${ingress('new', { metadata: canary })}»`]],
    ['but for a renamed canary', 'helm', [ingress(RENAMED, { metadata: canary })], `deadlock ${TAKEN}`],
    ['not for two that were there', 'helm', [ingress('old'), ingress('new')]],
    ['as advice for a second one', 'helm', [ingress('old'), `«|${ingress('new')}»`], `unproven ${TAKEN}`],
  ]);
});

describe('a quota', () => {
  const quota = (hard: string, more = '', metadata = '') =>
    `ResourceQuota q ${metadata} spec: {hard: {${hard}}, ${more}}`;
  const using = (resources: string, more: Parts = {}) => ({ container: `resources: {${resources}}`, ...more });
  const web = (more: Parts = {}, pod = '') =>
    app('web', pod, using('requests: {cpu: 500m}', { spec: 'replicas: 2', ...more }));
  const range = (limits: string) => `LimitRange r spec: {limits: [{type: Container, ${limits}}]}`;
  const STUCK = `deadlock ${BLOCKED}`;
  const hook = `«|${job('migrate', PRE)}»`;
  const init = (more = '') => `initContainers: [{name: i, resources: {requests: {cpu: 100m}}, ${more}}]`;
  const claim = `PersistentVolumeClaim ${RENAMED} spec: {resources: {requests: {storage: 6Gi}}}`;

  table([
    ['with no room to surge', 'helm', [quota('requests.cpu: 1400m'), web()], STUCK],
    ['not with room for one pod', 'helm', [quota('requests.cpu: 1.5'), web()]],
    ['nor if an old pod stops first', 'helm', [quota('cpu: 1'), web(rolling('maxUnavailable: 1', 2))]],
    ['nor in another namespace', 'helm', ['ResourceQuota other/q spec: {hard: {pods: 2}}', web()]],
    ['nor if the update raises it', 'helm', [quota('pods: «2|3»'), web()]],
    ['of pods', 'argocd', [quota('pods: 2'), web()], STUCK],
    ['beside another workload', 'flux', [quota('pods: 3'), web(), app('db', '', { image: 'v1' })], STUCK],
    ['not one that is pruned', 'flux', [quota('pods: 3'), web(), `«${app('db', '', { image: 'v1' })}|»`]],
    ['nor for two that take turns', 'flux', [quota('pods: 4'), web(), app('db')]],
    [
      'if a new one may take the room',
      'flux',
      [quota('pods: 3'), web(), `«|${app('db', '', { image: 'v1' })}»`],
      `race ${BLOCKED}`,
    ],
    [
      'at the last of the larger pods',
      'helm',
      [quota('cpu: 2'), app('web', '', using('requests: {cpu: «0.1|1»}', { spec: 'replicas: 2' }))],
      STUCK,
    ],
    [
      'with a limit for a request',
      'helm',
      [quota('requests.memory: 1Gi'), app('web', '', using('limits: {memory: 1Gi}'))],
      STUCK,
    ],
    ['with defaults', 'helm', [quota('limits.cpu: 1'), range('default: {cpu: 1}'), app('web')], STUCK],
    [
      'not with smaller ones',
      'helm',
      [quota('cpu: 1'), range('default: {cpu: 1}, defaultRequest: {cpu: 0.5}'), app('web')],
    ],
    ['with a sidecar', 'helm', [quota('cpu: 1.5'), web({}, init('restartPolicy: Always'))], STUCK],
    ['not with an init container', 'helm', [quota('cpu: 1.5'), web({}, init())]],
    ['in its scope', 'helm', [quota('pods: 2', 'scopes: [NotBestEffort]'), web()], STUCK],
    ['not out of it', 'helm', [quota('pods: 2', 'scopes: [BestEffort]'), web()]],
    [
      'for a hook',
      'helm',
      [quota('pods: 2'), web(RECREATE), app('db', '', RECREATE), hook],
      'deadlock over-quota: Job/migrate',
    ],
    [
      'that runs before it is raised',
      'helm',
      [quota('pods: «1|2»'), web(RECREATE), hook],
      'deadlock over-quota: Job/migrate',
    ],
    ['not one with room', 'helm', [quota('pods: 2'), web(RECREATE), hook]],
    ['for a renamed Service', 'helm', [quota('services: 1'), s.service(RENAMED)], 'deadlock over-quota: Service/new'],
    ['not with room for both', 'helm', [quota('services: 2'), s.service(RENAMED)]],
    ['nor under Tideway', 'tideway', [quota('count/services: 1'), s.service(RENAMED)]],
    [
      'which deletes no claim for it',
      'tideway',
      [quota('requests.storage: 10Gi'), claim],
      'deadlock over-quota: PersistentVolumeClaim/new',
    ],
    ['not for renamed pods, as Helm prunes before it waits', 'helm', [quota('pods: 1'), app(RENAMED)]],
    [
      'but with PruneLast',
      'argocd',
      [quota('pods: 1'), app(RENAMED, '', { metadata: PRUNE_LAST })],
      'deadlock over-quota: Deployment/new',
    ],
    [
      'that is raised in a later wave',
      'argocd',
      [quota('pods: «1|2»', '', wave(1)), app('web', '', { image: 'v1', spec: 'replicas: «1|2»' })],
      'deadlock over-quota: Deployment/web',
    ],
    [
      'that the new replicas exceed',
      'helm',
      [quota('pods: 2'), web({ spec: 'replicas: «2|3»' })],
      'deadlock over-quota: Deployment/web',
    ],
  ]);
});
