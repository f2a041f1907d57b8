import { describe, expect, it } from 'vitest';
import { present } from '../../src/diagnose/live/observed-object.ts';
import { learnFrom } from '../../src/learn/observe/observe.ts';
import { shippedRules } from '../../src/load/config/shipped-rules.ts';
import { groupBy } from '../../src/model/collections.ts';
import { groupKindOf } from '../../src/model/object.ts';
import { namesFrom, selects } from '../../src/needs/rules/selector.ts';
import { learnedRulesText } from '../../src/report/learned-rules.ts';
import { account, definition, deployment, object, podSpec } from '../diagnose/stuck-states.ts';
import { configOf } from '../manifests.ts';

const GROUP = 'example.com';
const READY = { conditions: [{ type: 'Ready', status: 'True' }] };
const EMPTY_KINDS = [
  ...['Deployment', 'StatefulSet', 'DaemonSet'].map((kind) => ({ group: 'apps', kind })),
  ...['Role', 'RoleBinding', 'ClusterRole', 'ClusterRoleBinding'].map((kind) => ({
    group: 'rbac.authorization.k8s.io',
    kind,
  })),
  { group: 'apiextensions.k8s.io', kind: 'CustomResourceDefinition' },
  { group: '', kind: 'Secret' },
];

let uids = 0;
function live(manifest, manager = 'helm'): any {
  const isGlobal = /^(Cluster|Custom|Provider)/.test(manifest.kind);
  const managedFields = [{ manager, fieldsV1: { 'f:spec': {} } }];
  return {
    ...manifest,
    metadata: { namespace: isGlobal ? undefined : 'shop', uid: `${uids++}`, managedFields, ...manifest.metadata },
  };
}

function written(target, manager, fieldsV1, metadata = {}, rest = {}) {
  const managedFields = [...target.metadata.managedFields, { manager, fieldsV1 }];
  return { ...target, ...rest, metadata: { ...target.metadata, ...metadata, managedFields } };
}

const reported = (target, manager = 'widgets', status = READY) =>
  written(target, manager, { 'f:status': {} }, {}, { status });
const widget = (name, spec = {}, kind = 'Widget', group = GROUP) =>
  reported(live(object(`${group}/v1`, kind, name, { spec })));

function held(target, manager = 'widgets', name = 'example.com/clean-up') {
  const finalizers = [...(target.metadata.finalizers ?? []), name];
  return written(target, manager, { 'f:metadata': { 'f:finalizers': { [`v:"${name}"`]: {} } } }, { finalizers });
}

function owned(target, owner, manager = 'widgets') {
  const ownerReferences = [{ uid: owner.metadata.uid }];
  return written(target, manager, { 'f:metadata': { 'f:ownerReferences': {} } }, { ownerReferences });
}

const made = (owner, name, kind = 'Secret', apiVersion = 'v1', metadata = {}) =>
  owned(live(object(apiVersion, kind, name, {}, metadata), 'widgets'), owner);

function running(name, program, apiGroups = [GROUP], metadata = {}) {
  const rights = account('shop', name, [{ apiGroups, resources: ['*'], verbs: ['*'] }]);
  const spec = podSpec({ serviceAccountName: name }, { command: [`/${program}`] });
  return [...rights, deployment(name, spec, 1, metadata)].map((one) => live(one));
}

/** Everything passes through the printer and the loader. `hidden` kinds are only partly read. */
function learn(objects, { rules = '', hidden = [] as string[] } = {}) {
  const textOf = (items) => {
    const byKind = groupBy<string, any>(items, (item) => JSON.stringify(groupKindOf(item)));
    const kinds = new Set([...byKind.keys(), ...EMPTY_KINDS.map((kind) => JSON.stringify(kind))]);
    const listings = [...kinds].map((key) => {
      const type = JSON.parse(key);
      const unseen = hidden.includes(type.kind) ? { why: 'forbidden' as const, except: ['shop'] } : undefined;
      return { type, items: byKind.get(key) ?? [], unseen };
    });
    const known = [...shippedRules(), ...(rules ? configOf(rules).rules : [])];
    return learnedRulesText(learnFrom({ listings, discovery: { unavailable: [] } as any }, known));
  };
  const text = textOf(objects);
  expect(textOf(objects.toReversed())).toBe(text);
  const all = configOf(text).rules;
  const named = (part) => all.filter(({ name }) => name.includes(part));
  return {
    text,
    all,
    named,
    notes:
      text
        .replace(/\n# {5}/g, ' ')
        .match(/^#.*/gm)
        ?.join('\n') ?? '',
  };
}

describe('finalizers', () => {
  const widgets = [held(widget('a')), held(widget('b'))];

  it("tells Kubebuilder's managers apart by their rights", () => {
    const others = [...running('other', 'manager', ['other.com']), ...running('admin', 'manager', ['*'])];
    const kubebuilt = [held(reported(live(object(`${GROUP}/v1`, 'Widget', 'a')), 'manager'), 'manager')];
    const { all } = learn([...kubebuilt, ...running('right', 'manager'), ...others]);
    expect(all).toMatchObject([{ finalizer: 'example.com/clean-up' }, { operator: 'right' }]);
    expect(all.some(({ guess }) => guess)).toBe(false);
  });

  it.each([
    ['only has the rights', running('near', 'unrelated'), []],
    ['only has the name', running('near', 'widgets', ['other.com']), []],
    ['has a twin', [...running('near', 'widgets'), ...running('twin', 'widgets')], []],
    ['may have a twin that was not read', running('near', 'widgets'), ['Deployment']],
  ])('names no operator that %s', (_, workloads, hidden) => {
    const { named, notes } = learn([...widgets, ...workloads], { hidden });
    expect(named('operator')).toEqual([]);
    expect(notes).toContain('It may be Deployment shop/near');
  });

  it('only guesses at a finalizer that some objects lack', () => {
    expect(learn([...widgets, widget('c')]).all).toMatchObject([
      { guess: expect.stringContaining('lack it'), because: expect.stringContaining('2 of 3 Widgets') },
    ]);
  });

  it("leaves out Kubernetes' finalizers and those of a manifest", () => {
    const byUnknownTool = held(reported(live(object(`${GROUP}/v1`, 'Gadget', 'b'), 'pulumi')), 'pulumi');
    const builtIn = held(widget('c', {}, 'Gizmo'), 'widgets', 'foregroundDeletion');
    expect(learn([held(widget('a'), 'helm'), byUnknownTool, builtIn]).all.filter(({ finalizer }) => finalizer)).toEqual(
      [],
    );
  });

  it("makes a second controller's finalizer a need for that workload", () => {
    const backedUp = widgets.map((one) => held(one, 'backup', 'backup.io/copy'));
    const workloads = [...running('widgets', 'widgets'), ...running('vault', 'backup', ['*'])];
    const { all } = learn([...backedUp, ...workloads]);
    expect(all).toMatchObject([
      { finalizer: 'example.com/clean-up' },
      { to: 'delete', needs: { kind: 'Deployment', name: 'vault' } },
      { operator: 'widgets' },
    ]);
    expect(all[1].guess).toBeUndefined();
    expect(learn([backedUp[0], ...workloads]).all[1].guess).toBeDefined();
  });

  it('learns of a built-in kind only by class', () => {
    const ingress = (name, ingressClassName) => widget(name, { ingressClassName }, 'Ingress', 'networking.k8s.io');
    const [edge, inner] = [held(ingress('a', `it's`)), ingress('b', 'inner')];
    const { all, notes } = learn([edge, inner, held(live(object('v1', 'Secret', 'login')))]);
    expect(all).toHaveLength(1);
    expect([edge, inner].map((one) => selects(all[0].match, present(one)))).toEqual([true, false]);
    expect(notes).toContain('is on Secret login');
  });

  it('passes over a readiness expression that does not compile', () => {
    const annotations = { 'tideway.dev/ready-when': '((' };
    expect(learn([reported(live(object(`${GROUP}/v1`, 'Widget', 'a', {}, { annotations })))]).all).toEqual([]);
  });

  it('learns that there is none only from objects that are ready', () => {
    expect(learn([widget('a')]).all).toMatchObject([{ finalizer: false }]);
    expect(learn([widget('a'), live(object(`${GROUP}/v1`, 'Widget', 'new'))]).all).toEqual([]);
  });
});

describe('made objects', () => {
  /** Each row is a Widget's name, its spec and the Secrets that it owns. */
  function patterns(...rows: [string, object, ...string[]][]) {
    const owners = rows.map(([name, spec]) => widget(name, spec));
    const secrets = rows.flatMap(([, , ...names], index) => names.map((name) => made(owners[index], name)));
    const { named, notes } = learn([...owners, ...secrets]);
    const rules = named('makes');
    const names = owners.map((owner) =>
      rules.flatMap(({ provides }) => namesFrom(provides!.nameFrom!, present(owner))),
    );
    return { names, notes, areGuesses: rules.map(({ guess }) => !!guess) };
  }

  it.each<[string, ...[string, object, ...string[]][]]>([
    ['a field that may be absent', ['a', { to: { name: 'x' } }, 'x'], ['b', { to: { name: 'y' } }, 'y'], ['c', {}]],
    ['its own name', ['a', {}, 'a-app', 'db-a'], ['b', {}, 'b-app', 'db-b']],
    [
      'a list',
      ['a', { users: [{ id: 'x' }, {}, { id: 'y' }] }, 'x-key', 'y-key'],
      ['b', { users: [{ id: 'z' }] }, 'z-key'],
    ],
    ['odd keys', ['a', { "it's\n": { in: 'x' } }, 'x'], ['b', { "it's\n": { in: 'y' } }, 'y']],
    ['odd keys in a list', ['a', { all: [{ 'a.b': 'x' }] }, 'x'], ['b', { all: [{ 'a.b': 'y' }] }, 'y']],
  ])('writes CEL that gives the names from %s', (_, ...rows) => {
    const { names, areGuesses } = patterns(...rows);
    expect(names.map((some) => some.sort())).toEqual(rows.map(([, , ...secrets]) => secrets));
    expect(areGuesses).toEqual([false]);
  });

  it.each<[string, ...[string, object, ...string[]][]]>([
    ['there is one owner', ['a', { secretName: 'x' }, 'x']],
    ['two fields fit', ['a', { secretName: 'a' }, 'a'], ['b', { secretName: 'b' }, 'b']],
    ['one owner has the field', ['a', { secretName: 'x' }, 'x'], ['b', {}]],
  ])('only guesses if %s', (_, ...rows) => {
    expect(patterns(...rows).areGuesses).toEqual([true]);
  });

  it.each<[string, ...[string, object, ...string[]][]]>([
    ['a ready owner refutes', ['a', { to: 'x' }, 'x'], ['b', { to: 'y' }, 'y'], ['c', { to: 'z' }]],
    ['has a hash', ['a', {}, 'a-7d9f8b6c5']],
  ])('makes no rule of a name that %s', (_, ...rows) => {
    expect(patterns(...rows)).toMatchObject({ areGuesses: [], notes: expect.stringContaining('do not follow') });
  });

  it('follows custom resources down, and into another namespace', () => {
    const objects = ['a', 'b'].flatMap((name) => {
      const owner = widget(name, { home: `${name}${name}` }, 'ClusterWidget');
      const part = made(owner, `${name}-part`, 'Part', `${GROUP}/v1`, { namespace: `${name}${name}` });
      return [owner, part, made(part, `${name}-tls`, 'Secret', 'v1', { namespace: `${name}${name}` })];
    });
    expect(
      learn(objects)
        .named('makes-secret')
        .map(({ provides, guess }) => ({ ...provides, guess })),
    ).toEqual([
      { kind: 'Secret', nameFrom: "self.metadata.name + '-tls'", namespaceFrom: 'self.spec.home', owned: true },
    ]);
  });

  it('leaves out what was adopted, and what a shipped rule says', () => {
    const [owner, certificate] = [widget('a'), widget('web', { secretName: 'tls' }, 'Certificate', 'cert-manager.io')];
    const adopted = owned(live(object('v1', 'Secret', 'a')), owner);
    expect(learn([owner, adopted, certificate, made(certificate, 'tls')]).named('makes')).toEqual([]);
  });
});

describe('kinds', () => {
  function crd(metadata = {}, manager = 'helm', group = GROUP) {
    const manifest = definition(group, 'Widget');
    return live({ ...manifest, metadata: { ...manifest.metadata, ...metadata } }, manager);
  }
  const release = (name, chart = 'widgets') =>
    live(object('helm.toolkit.fluxcd.io/v2', 'HelmRelease', name, { spec: { chart: { spec: { chart } } } }));
  const annotations = { 'meta.helm.sh/release-name': 'main', 'meta.helm.sh/release-namespace': 'shop' };
  const provides = { groups: [GROUP], kinds: ['Widget'] };
  const brought = (...objects) =>
    learn(objects)
      .named('brings')
      .map(({ match, provides, guess }) => ({ match, provides, guess }));

  it('finds the Subscription', () => {
    const olm = 'operators.coreos.com/v1alpha1';
    const subscription = object(olm, 'Subscription', 's', {
      spec: { name: 'widgets' },
      status: { installedCSV: 'w.v1' },
    });
    const spec = { customresourcedefinitions: { owned: [{ name: `widgets.${GROUP}` }] } };
    const version = object(olm, 'ClusterServiceVersion', 'w.v1', { spec }, { namespace: 'shop' });
    expect(brought(crd(), live(subscription), live(version))).toEqual([
      { match: { group: 'operators.coreos.com', kind: 'Subscription', installs: 'widgets' }, provides },
    ]);
  });

  it('finds the release, and whether it has the operator too', () => {
    const match = { kind: ['HelmRelease', 'Application'], installs: 'widgets' };
    expect(brought(crd({ annotations }), release('main'))).toEqual([{ match, provides }]);
    expect(brought(crd({ annotations }), release('main'), ...running('w', 'w', [GROUP], { annotations }))).toEqual([
      { match, provides: { ...provides, owned: true } },
    ]);
    expect(brought(crd({ annotations }), release('main'), release('other'))).toMatchObject([
      { match: { name: 'main' } },
    ]);
  });

  it('finds the Application, unless that installs to another cluster', () => {
    const resources = [{ group: 'apiextensions.k8s.io', kind: 'CustomResourceDefinition', name: `widgets.${GROUP}` }];
    const application = (name) =>
      live(
        object('argoproj.io/v1alpha1', 'Application', 'a', {
          spec: { source: { chart: 'w' }, destination: { name } },
          status: { resources },
        }),
      );
    expect(brought(crd(), application('in-cluster'))).toMatchObject([{ match: { installs: 'w' }, provides }]);
    expect(brought(crd(), application('east'))).toEqual([]);
  });

  it('finds the Provider, in any version', () => {
    const provider = (image) => live(object('pkg.crossplane.io/v1', 'Provider', 'p', { spec: { package: image } }));
    const owner = provider('host:5000/acme/widgets:v1@sha256:0');
    const revision = made(owner, 'p-1', 'ProviderRevision', 'pkg.crossplane.io/v1');
    const [rule] = brought(owner, revision, owned(crd({}, 'widgets'), revision));
    const images = ['widgets:v2', 'widgets@sha256:1', 'widgets', 'widgets-extra:v1'];
    const matches = images.map((image) => selects(rule.match, present(provider(`host:5000/acme/${image}`))));
    expect(matches).toEqual([true, true, true, false]);
  });

  it('finds the workload that creates its own', () => {
    expect(brought(crd({}, 'widgets'), ...running('w', 'widgets', [GROUP, 'apiextensions.k8s.io']))).toEqual([
      { match: { group: 'apps', kind: 'Deployment', name: 'w' }, provides },
    ]);
  });

  it("only guesses from a chart's label, and leaves out a known chart", () => {
    expect(brought(crd({ annotations, labels: { 'helm.sh/chart': 'w-2-1.0.0-rc.1' } }))).toMatchObject([
      { match: { installs: 'w-2' }, guess: expect.any(String) },
    ]);
    expect(brought(crd({ annotations }, 'helm', 'pkg.crossplane.io'), release('main', 'crossplane'))).toEqual([]);
  });
});

describe('contradictions', () => {
  const certificate = (spec = {}) => widget('web', spec, 'Certificate', 'cert-manager.io');
  const crossplane = widget('x', { chart: { spec: { chart: 'crossplane' } } }, 'HelmRelease', 'helm.toolkit.fluxcd.io');

  it.each([
    ['cert-manager-no-finalizer says that Certificate gets no finalizer', held(certificate())],
    ['gets the finalizer finalizer.keda.sh, but', widget('a', {}, 'TriggerAuthentication', 'keda.sh')],
    ['Certificate shop/web makes Secret tls, but', certificate({ secretName: 'tls' })],
    ['Issuer shop/ca needs Secret key, but', widget('ca', { ca: { secretName: 'key' } }, 'Issuer', 'cert-manager.io')],
    ['crossplane-chart says that HelmRelease shop/x brings', crossplane],
  ])('reports: %s', (text, object) => {
    expect(learn([object]).notes).toContain(text);
  });

  it('reports nothing that is unread or still to come', () => {
    const waiting = reported(certificate({ secretName: 'tls' }), 'widgets', {
      conditions: [{ type: 'Ready', status: 'False' }],
    });
    expect(learn([waiting]).notes).toBe('');
    expect(learn([certificate({ secretName: 'tls' })], { hidden: ['Secret'] }).notes).not.toContain('contradicts');
  });

  it("corrects a shipped rule, and leaves the user's alone", () => {
    expect(learn([held(certificate())]).all).toMatchObject([{ finalizer: 'example.com/clean-up' }]);
    const { all, notes } = learn([held(widget('a'))], {
      rules: 'rules: [{name: mine, match: {kind: Widget}, finalizer: false}]',
    });
    expect(all).toEqual([]);
    expect(notes).toContain('Your rule mine says');
  });
});
