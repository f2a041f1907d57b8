// An object changes its owner or its role. Each fault stands beside a look-alike that must stay quiet.
import { describe, expect, test } from 'vitest';
import { checkTree } from '../../src/check/check.ts';
import type { DeployerName } from '../../src/model/stack.ts';
import * as s from './sketches.ts';

const { annotated, application, helmHook, hook, job, deployment, kustomization } = s;

/** The files of a revision. A key such as `release a` holds what the HelmRelease of that name renders. */
async function revision(sketches: s.Sketches, deployer: DeployerName) {
  const entries = Object.entries(sketches);
  const isRelease = ([name]) => name.startsWith('release ');
  const files = Array.isArray(sketches) ? sketches : Object.fromEntries(entries.filter((entry) => !isRelease(entry)));
  const { root, options } = await s.load(files, deployer);
  const rendered = new Map();
  for (const [name, lines] of entries.filter(isRelease)) rendered.set(name, (await s.load(lines, 'helm')).root);
  const withReleases = (stack) => {
    const releases = stack.objects.filter(
      ({ kind, name }) => kind === 'HelmRelease' && rendered.has(`release ${name}`),
    );
    const added = releases.map((owner) => ({ ...rendered.get(`release ${owner.name}`), owner }));
    return { ...stack, children: [...stack.children.map(withReleases), ...added] };
  };
  return { root: withReleases(root), options };
}

async function findingsOf(deployer: DeployerName, before: s.Sketches, after: s.Sketches, helm = {}) {
  const { root, options } = await revision(after, deployer);
  const settings = { ...options.settings, helm: { ...options.settings.helm, ...helm } };
  const earlier = (await revision(before, deployer)).root;
  return checkTree(root, { ...options, settings, phases: ['update'], before: earlier }).findings;
}

type Row = [before: s.Sketches, after: s.Sketches, ...findings: string[]];

function updates(deployer: DeployerName, table: Record<string, Row>, helm = {}) {
  test.for(Object.entries(table))('%s', async ([, [before, after, ...expected]]) => {
    const findings = await findingsOf(deployer, before, after, helm);
    expect(findings.map(s.briefOf)).toEqual(expected.map((finding) => `update ${finding}`));
  });
}

const claim = (metadata = '') => `PersistentVolumeClaim data ${metadata}`;
const config = (metadata = '') => `ConfigMap settings ${metadata}`;
const widgets = (metadata = '') => s.crd('Widget', 'example.com', metadata);
const OTHER = 'Secret other';
const KEEP = { 'helm.sh/resource-policy': 'keep' };
const MARKS = annotated(
  { 'meta.helm.sh/release-name': 'shop', 'meta.helm.sh/release-namespace': 'app', 'helm.sh/hook': 'pre-install' },
  'labels: {app.kubernetes.io/managed-by: Helm}',
);
const CLAIM_LOST = 'deadlock data-loss: PersistentVolumeClaim/data';
const CLAIM_AT_RISK = 'race data-loss: PersistentVolumeClaim/data';
const CRD_LOST = 'deadlock data-loss: CustomResourceDefinition/widgets.example.com';
const REFUSED = 'deadlock ownership-conflict: ConfigMap/settings';

describe('within a Helm release', () => {
  const user = (events) => job('task', helmHook(events, 1), s.mountsConfig('settings'));
  const web = deployment('web', '', s.mountsConfig('settings'));
  const once = (more = '') => job('task', '', s.mountsConfig('settings')).replace('spec: {', `spec: {${more}`);
  const EXPIRES = 'ttlSecondsAfterFinished: 60, ';
  const image = (tag) => `containers: [{name: main, image: "task:${tag}"}]`;
  updates('helm', {
    'an object that becomes a hook is pruned after that hook has run': [
      [config()],
      [config(helmHook('pre-install,pre-upgrade')), user('post-upgrade')],
      'deadlock pruned-while-needed: Job/task',
    ],
    'which does no harm to a pre-upgrade Job': [[config()], [config(helmHook('pre-upgrade')), user('pre-upgrade')]],
    'nor if a post-upgrade hook makes it again': [[config()], [config(helmHook('post-upgrade')), user('post-upgrade')]],
    'nor if it was a hook all along': [
      [config(helmHook('pre-install'))],
      [config(helmHook('pre-upgrade')), user('post-upgrade')],
    ],
    'the keep policy of the hook that has replaced it counts': [
      [config()],
      [config(annotated({ ...KEEP, 'helm.sh/hook': 'pre-upgrade' })), user('post-upgrade')],
    ],
    'and that of the replaced manifest does not': [
      [config(annotated(KEEP))],
      [config(helmHook('pre-upgrade', 0, 'hook-failed')), user('post-upgrade')],
      'deadlock pruned-while-needed: Job/task',
    ],
    'a hook that an upgrade does not run is pruned under a workload': [
      [config(), web],
      [config(annotated({ ...KEEP, 'helm.sh/hook': 'pre-install' })), web],
      'race pruned-while-needed: Deployment/web',
    ],
    'unless it was kept before': [
      [config(annotated(KEEP)), web],
      [config(helmHook('pre-install')), web],
    ],
    'a workload keeps the account whose name is only removed': [
      ['ServiceAccount runner', deployment('web', '', 'serviceAccountName: runner')],
      [deployment('web')],
      'race pruned-while-needed: Deployment/web',
    ],
    'but not if it names another': [
      ['ServiceAccount runner', deployment('web', '', 'serviceAccountName: runner')],
      [deployment('web', '', 'serviceAccountName: default')],
    ],
    'a claim that becomes a hook is lost': [[claim()], [claim(helmHook('pre-install'))], CLAIM_LOST],
    'before-hook-creation deletes even a kept Namespace': [
      [`Namespace /jobs ${annotated(KEEP)}`],
      [`Namespace /jobs ${annotated({ ...KEEP, 'helm.sh/hook': 'pre-upgrade' })}`],
      'deadlock data-loss: Namespace/jobs',
    ],
    'a claim is lost when its hook starts to run in upgrades': [
      [claim(helmHook('pre-install'))],
      [claim(helmHook('pre-install,pre-upgrade'))],
      CLAIM_LOST,
    ],
    'but not one that every upgrade has replaced': [
      [claim(helmHook('pre-install,pre-upgrade'))],
      [claim(helmHook('pre-install,pre-upgrade'))],
    ],
    'nor one that is dropped on purpose': [[claim(), OTHER], [OTHER]],
    'a Namespace that was in use is lost when it is declared as a hook': [
      [OTHER],
      [OTHER, `Namespace /app ${helmHook('pre-upgrade')}`],
      'deadlock data-loss: Namespace/app',
    ],
    'and is refused as an ordinary object': [
      [OTHER],
      [OTHER, 'Namespace /app'],
      'deadlock ownership-conflict: Namespace/app',
    ],
    'a new Namespace may be either': [[OTHER], [OTHER, 'Namespace /a', `Namespace /b ${helmHook('pre-upgrade')}`]],
    'a CRD that moves to crds/ is lost': [[widgets()], { 'crds/a.yaml': [widgets(annotated(KEEP))] }, CRD_LOST],
    'unless it was kept in the templates': [[widgets(annotated(KEEP))], { 'crds/a.yaml': [widgets()] }],
    'a CRD that leaves crds/ is refused': [
      { 'crds/a.yaml': [widgets()] },
      [widgets()],
      'deadlock ownership-conflict: CustomResourceDefinition/widgets.example.com',
    ],
    'a hook that becomes ordinary is refused': [[config(helmHook('pre-install'))], [config()], REFUSED],
    'unless it bore the marks of a release': [[config(MARKS)], [config()]],
    'or has been deleted': [[config(helmHook('pre-install,pre-upgrade', 0, 'hook-succeeded'))], [config()]],
    'or has never run': [[config(helmHook('pre-delete'))], [config()]],
    'or was ordinary too': [[config(helmHook('pre-install')), config()], [config()]],
    'whether an upgrade hook has run is not known': [
      [config(helmHook('pre-upgrade'))],
      [config()],
      'unproven ownership-conflict: ConfigMap/settings',
    ],
    'a hook that was deleted is not there for the next upgrade': [
      [config(helmHook('pre-install', 0, 'hook-succeeded'))],
      [config(), user('pre-upgrade')],
      'deadlock wait-cycle: Job/task',
    ],
    'a Job cannot be applied over its last run': [
      [job('task', helmHook('post-install', 0, 'hook-failed'), image(1))],
      [job('task', helmHook('post-upgrade', 0, 'hook-failed'), image(2))],
      'deadlock hook-exists: Job/task',
    ],
    'unless it is the same': [
      [job('task', helmHook('post-install', 0, 'hook-failed'), image(1))],
      [job('task', helmHook('post-upgrade', 0, 'hook-failed'), image(1))],
    ],
    'a Job whose run was deleted may become ordinary, and change': [
      [job('task', helmHook('post-install', 0, 'hook-succeeded'), image(1))],
      [job('task', '', image(2))],
    ],
  });

  describe('with --wait-for-jobs', () =>
    updates(
      'helm',
      {
        'an ordinary Job that has run needs nothing more': [
          [config(), once()],
          [config(helmHook('pre-install')), once()],
        ],
        'unless its TTL has deleted it': [
          [config(), once(EXPIRES)],
          [config(helmHook('pre-install')), once(EXPIRES)],
          'race pruned-while-needed: Job/task',
        ],
      },
      { waitForJobs: true },
    ));

  describe('Helm 3', () =>
    updates(
      'helm',
      {
        'cannot create a hook that exists': [
          [config()],
          [config(helmHook('pre-upgrade', 0, 'hook-succeeded'))],
          'deadlock hook-exists: ConfigMap/settings',
        ],
        'unless it deletes it first': [[config()], [config(helmHook('pre-upgrade'))]],
      },
      { version: 3, wait: 'legacy' },
    ));
});

describe('between HelmReleases', () => {
  const releases = (a, b, [first, second] = ['', '']) => ({
    'all.yaml': [s.helmRelease('a', first), s.helmRelease('b', second)],
    'release a': ['Secret a', a],
    'release b': ['Secret b', b],
  });
  const STRICT: [string, string] = ['', 'upgrade: {disableTakeOwnership: true}'];
  updates('flux', {
    'a claim is lost whichever is first': [releases(claim(), []), releases([], claim()), CLAIM_LOST],
    'unless it was kept': [releases(claim(annotated(KEEP)), []), releases([], claim())],
    'a keep policy in the same change may come too late': [
      releases(claim(), []),
      releases([], claim(annotated(KEEP))),
      CLAIM_AT_RISK,
    ],
    'anything else can stay missing': [
      releases(config(), []),
      releases([], config()),
      'race lost-in-move: ConfigMap/settings',
    ],
    'unless the new release comes second': [releases(config(), []), releases([], config(), ['', s.dependsOn('a')])],
    'or repairs drift': [releases(config(), []), releases([], config(), ['', 'driftDetection: {mode: enabled}'])],
    'it does stay missing if the new release comes first': [
      releases(config(), []),
      releases([], config(), [s.dependsOn('b'), '']),
      'deadlock lost-in-move: ConfigMap/settings',
    ],
    'disableTakeOwnership refuses what is kept': [
      releases(config(annotated(KEEP)), []),
      releases([], config(), STRICT),
      REFUSED,
    ],
    'and waits for what is not': [releases(config(), []), releases([], config(), STRICT)],
    'without it, a hook may become ordinary': [releases([], config(helmHook('pre-install'))), releases([], config())],
    'a CRD may leave crds/ for another release': [
      { ...releases([], []), 'release a': { 'crds/a.yaml': [widgets()] } },
      releases([], widgets()),
    ],
  });
});

describe('between Kustomizations', () => {
  const layers = (a, b, owners = [kustomization('a'), kustomization('b')]) => ({
    'root.yaml': owners,
    'a/all.yaml': ['Secret a', a],
    'b/all.yaml': ['Secret b', b],
  });
  const NO_PRUNE = annotated({ 'kustomize.toolkit.fluxcd.io/prune': 'disabled' });
  const ORDERED = [kustomization('a', s.dependsOn('b')), kustomization('b')];
  const shop = s.helmRelease('shop');
  const set = (policy) => s.statefulSet('db', '', '', `persistentVolumeClaimRetentionPolicy: {whenDeleted: ${policy}}`);
  const volume = (policy) => `PersistentVolume /disk spec: {persistentVolumeReclaimPolicy: ${policy}}`;
  const named = (name, more = '') => ({
    'root.yaml': [kustomization(name, more).replace(`./${name}`, './a')],
    'a/all.yaml': [claim()],
  });
  updates('flux', {
    'a claim is lost if the former owner is first': [layers(claim(), []), layers([], claim(NO_PRUNE)), CLAIM_AT_RISK],
    'which it is if the new one depends on it': [
      layers(widgets(), []),
      layers([], widgets(), [kustomization('a'), kustomization('b', s.dependsOn('a'))]),
      CRD_LOST,
    ],
    'and is not if it depends on the new one': [layers(claim(), []), layers([], claim(), ORDERED)],
    'unless the new one never marks it': [
      layers(claim(), []),
      layers([], claim(annotated({ 'kustomize.toolkit.fluxcd.io/ssa': 'IfNotPresent' })), ORDERED),
      CLAIM_LOST,
    ],
    'prune: disabled spares it': [layers(claim(NO_PRUNE), []), layers([], claim())],
    'so does prune: false': [
      layers(claim(), []),
      layers([], claim(), [kustomization('a').replace('prune: true', 'prune: false'), kustomization('b')]),
    ],
    'and a suspension': [
      layers(claim(), []),
      layers([], claim(), [kustomization('a', 'suspend: true'), kustomization('b')]),
    ],
    'a Namespace that both declared may bear the labels of the one that drops it': [
      layers('Namespace /app', 'Namespace /app'),
      layers([], 'Namespace /app'),
      'race data-loss: Namespace/app',
    ],
    'what holds no data is made again': [
      layers([config(), set('Retain'), volume('Retain')], []),
      layers([], [config(), set('Retain'), volume('Retain')]),
    ],
    'a StatefulSet and a volume may take their data along': [
      layers([set('Delete'), volume('Delete')], []),
      layers([], [set('Delete'), volume('Delete')]),
      'race data-loss: StatefulSet/db PersistentVolume/disk',
    ],
    'a renamed Kustomization deletes what it had': [named('a'), named('b'), CLAIM_AT_RISK],
    'unless it orphans it': [named('a', 'deletionPolicy: Orphan'), named('b')],
    'a HelmRelease that moves is uninstalled': [
      { ...layers(shop, []), 'release shop': [claim(), config()] },
      { ...layers([], shop), 'release shop': [claim(), config()] },
      CLAIM_AT_RISK,
    ],
    'which spares what is kept': [
      { ...layers(shop, []), 'release shop': [claim(annotated(KEEP)), config()] },
      { ...layers([], shop), 'release shop': [claim(annotated(KEEP)), config()] },
    ],
    'and does not happen if the new owner is first': [
      { ...layers(shop, []), 'release shop': [claim()] },
      { ...layers([], shop, ORDERED), 'release shop': [claim()] },
    ],
    'what an unread one holds is a guess': [layers(shop, []), layers([], shop), 'unproven data-loss: HelmRelease/shop'],
    'a release leaves the labels of a Kustomization on a claim': [
      { ...layers([shop, claim()], []), 'release shop': [OTHER] },
      { ...layers(shop, []), 'release shop': [OTHER, claim()] },
      CLAIM_LOST,
    ],
  });

  test('the finding says what is lost, who deletes it, and how to avoid that', async () => {
    const db = deployment('db', '', s.mountsClaim('data'));
    const [finding] = await findingsOf('flux', layers([claim(), db], []), layers([], [claim(), db]));
    expect(finding.message).toBe('update can destroy data');
    expect(finding.objects.map(s.labelOf).sort()).toEqual([
      'Deployment/db',
      'Kustomization/a',
      'Kustomization/b',
      'PersistentVolumeClaim/data',
    ]);
    expect(finding.chain[0].text).toBe('PersistentVolumeClaim data moves from Kustomization a to Kustomization b');
    expect(finding.chain.at(-1)!.because).toContain('the worst');
    expect(finding.help).toMatch(/prune: disabled on PersistentVolumeClaim data in Kustomization a.*a depend on b/);
  });
});

describe('under Argo CD', () => {
  const apps = (a, b, owners = [application('a'), application('b')]) => ({
    'root.yaml': owners,
    'a/all.yaml': ['Secret a', a],
    'b/all.yaml': ['Secret b', b],
  });
  const option = (value) => annotated({ [s.OPTIONS]: value });
  const named = (name, metadata, more = {}) => ({
    'root.yaml': [application(name, 0, { source: 'path: a', ...more })],
    'a/all.yaml': [claim(metadata)],
  });
  const STRICT = [
    application('a'),
    application('b', 0, { policy: 'automated: {}, syncOptions: [FailOnSharedResource=true]' }),
  ];
  const user = (type) => job('task', hook(type, 1), s.mountsConfig('settings'));
  const creating = (more, ...objects) => ({
    'root.yaml': [
      application('a', 0, { policy: `automated: {prune: true}, syncOptions: [CreateNamespace=true], ${more}` }),
    ],
    'a/all.yaml': [claim(), objects],
  });
  updates('argocd', {
    'a claim that moves can be pruned': [apps(claim(), []), apps([], claim()), CLAIM_AT_RISK],
    'Delete=false does not prevent that': [apps(claim(option('Delete=false')), []), apps([], claim()), CLAIM_AT_RISK],
    'Prune=false does': [apps(claim(option('Prune=false')), []), apps([], claim())],
    'so does an Application that does not prune': [
      apps(claim(), []),
      apps([], claim(), [application('a', 0, { policy: 'automated: {}' }), application('b')]),
    ],
    'or that would be left empty': [apps(claim(), []), { ...apps([], claim()), 'a/all.yaml': [] }],
    'a CRD is never pruned, and the rest is made again': [
      apps([widgets(), config()], []),
      apps([], [widgets(), config()]),
    ],
    'a first Application only takes over loose objects': [[claim()], named('a', '')],
    'a later one takes them from the root': [
      { ...apps([], []), 'data.yaml': [claim()] },
      apps([], claim()),
      CLAIM_AT_RISK,
    ],
    'a renamed Application deletes what it had': [named('a', option('Prune=false')), named('b', ''), CLAIM_AT_RISK],
    'but not with Delete=false': [named('a', option('Delete=false')), named('b', '')],
    'nor without its finalizer': [named('a', '', { metadata: '' }), named('b', '')],
    'FailOnSharedResource refuses what is not pruned': [
      apps(config(option('Prune=false')), []),
      apps([], config(), STRICT),
      REFUSED,
    ],
    'but not a CRD, which bears no mark': [apps(widgets(), []), apps([], widgets(), STRICT)],
    'a hook replaces the claim that it was': [[claim(option('Prune=false'))], [claim(hook('PreSync'))], CLAIM_LOST],
    'and a Namespace that was in use': [
      [OTHER],
      [OTHER, `Namespace /app ${hook('PreSync')}`],
      'deadlock data-loss: Namespace/app',
    ],
    'which it adopts as an ordinary object': [[OTHER], [OTHER, 'Namespace /app']],
    'and even a CRD': [[widgets()], [widgets(helmHook('pre-install'))], CRD_LOST],
    'a PreSync hook with another policy takes its place': [[claim()], [claim(hook('PreSync', 0, 'HookFailed'))]],
    'a PostSync hook comes after the prune': [[claim()], [claim(hook('PostSync', 0, 'HookFailed'))], CLAIM_LOST],
    'Skip leaves it alone': [[claim()], [claim(hook('Skip'))]],
    'an object that becomes a PreSync hook is not pruned': [[config()], [config(hook('PreSync')), user('PostSync')]],
    'one that becomes a delete hook is': [
      [config()],
      [config(hook('PreDelete')), user('PostSync')],
      'deadlock pruned-while-needed: Job/task',
    ],
    'a hook may become ordinary': [[claim(hook('PreSync'))], [claim()]],
    'CreateNamespace does not save a Namespace that is no longer declared': [
      creating('', 'Namespace /app'),
      creating(''),
      'deadlock pruned-while-needed: PersistentVolumeClaim/data',
    ],
    'managedNamespaceMetadata does': [creating('', 'Namespace /app'), creating('managedNamespaceMetadata: {}')],
  });
});
