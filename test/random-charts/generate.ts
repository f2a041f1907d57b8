// A random chart and its next version. Objects come, go, and change between ordinary, hook and crds/.
import type { Chart } from '../deployers/helm-process.ts';
import { claim, configMap, definition, deployment, job, object } from '../engine/objects.ts';
import { seeded } from '../seeded.ts';

export const RELEASE = 'app';

interface Role {
  readonly place: 'absent' | 'ordinary' | 'hook' | 'crds';
  readonly annotations: Record<string, string>;
  readonly labels: Record<string, string>;
  /** For a workload: the objects that its pods refer to, if the chart declares them. */
  readonly uses: readonly string[];
}

const EVENTS = [
  ...['pre-install,pre-upgrade', 'pre-install,pre-upgrade', 'pre-install', 'pre-upgrade', 'post-install,post-upgrade'],
  ...['post-install', 'post-upgrade', 'post-install,pre-upgrade', 'pre-install,post-upgrade', 'pre-delete'],
];
const POLICIES = [
  '',
  '',
  'before-hook-creation',
  'hook-succeeded',
  'before-hook-creation,hook-succeeded',
  'hook-failed',
];
/** In percent: how often a chart has each object. */
const SHARES = {
  settings: 70,
  login: 50,
  runner: 50,
  data: 35,
  crd: 40,
  widget: 60,
  extra: 10,
  inner: 80,
  web: 60,
  migrate: 60,
  verify: 40,
};
const USED = ['settings', 'login', 'runner', 'data'];
const JOBS = ['migrate', 'verify'];

/** The names of cluster-scoped objects hold that of the namespace, so that many charts can share a cluster. */
export function randomCharts(seed: number, namespace: string): { charts: Chart[]; waitForJobs: boolean } {
  const { between, pick, chance } = seeded(seed);
  const roleOf = (name: string, isFirst: boolean): Role => {
    const isJob = JOBS.includes(name);
    const isHook = name !== 'web' && chance(isJob ? 80 : isFirst ? 25 : 50);
    const isAbsent = !chance(isFirst ? SHARES[name] : 85);
    const place = isAbsent ? 'absent' : name === 'crd' && chance(50) ? 'crds' : isHook ? 'hook' : 'ordinary';
    const policy = pick(POLICIES);
    const isMarked = place !== 'ordinary' && chance(30);
    const annotations = {
      ...(place === 'hook' && {
        'helm.sh/hook': pick(EVENTS),
        'helm.sh/hook-weight': `${between(-1, 1) + Number(isJob)}`,
      }),
      ...(place === 'hook' && policy && { 'helm.sh/hook-delete-policy': policy }),
      ...(chance(25) && { 'helm.sh/resource-policy': 'keep' }),
      ...(isMarked && { 'meta.helm.sh/release-name': RELEASE, 'meta.helm.sh/release-namespace': namespace }),
    };
    const labels: Role['labels'] = isMarked ? { 'app.kubernetes.io/managed-by': 'Helm' } : {};
    return { place, annotations, labels, uses: USED.filter(() => chance(isJob ? 25 : 45)) };
  };

  const first = Object.fromEntries(Object.keys(SHARES).map((name) => [name, roleOf(name, true)]));
  const changes = (name: string) => chance(first[name].place === 'absent' ? SHARES[name] / 5 : 35);
  const second = Object.fromEntries(
    Object.keys(SHARES).map((name) => [name, changes(name) ? roleOf(name, false) : first[name]]),
  );
  return {
    charts: [first, second].map((roles, index) => chartOf(roles, index + 1, namespace)),
    waitForJobs: chance(30),
  };
}

function chartOf(roles: Record<string, Role>, version: number, namespace: string): Chart {
  const has = (name: string) => roles[name].place !== 'absent';
  const podOf = (name: string) => {
    const uses = (target: string) => has(target) && roles[name].uses.includes(target);
    const volumes = [
      uses('settings') && { name: 'settings', configMap: { name: 'settings' } },
      uses('login') && { name: 'login', secret: { secretName: 'login' } },
      uses('data') && { name: 'data', persistentVolumeClaim: { claimName: 'data' } },
    ];
    // Only a pod that has a node holds a claim.
    const placement = { nodeName: namespace, terminationGracePeriodSeconds: 0 };
    return { ...placement, volumes: volumes.filter(Boolean), ...(uses('runner') && { serviceAccountName: 'runner' }) };
  };
  const jobOf = (name: string) => {
    const manifest = job(name, {}, { backoffLimit: 6 });
    Object.assign(manifest.spec.template.spec, podOf(name));
    return manifest;
  };
  const [group, extra] = [`${namespace}.example.com`, `${namespace}-extra`];
  const inner = configMap('inner');
  inner.metadata.namespace = extra;
  const manifests = {
    settings: configMap('settings'),
    login: object('v1', 'Secret', 'login'),
    runner: object('v1', 'ServiceAccount', 'runner'),
    data: { ...claim('data'), spec: { ...claim('data').spec, accessModes: ['ReadWriteMany'] } },
    crd: definition(group, 'Widget'),
    widget: has('crd') && object(`${group}/v1`, 'Widget', 'widget'),
    extra: object('v1', 'Namespace', extra),
    inner: has('extra') && inner,
    // `check` takes an update to write every object, so each version rolls the pods.
    web: deployment('web', {}, { ...podOf('web'), containers: [{ name: 'web', image: `app:${version}` }] }),
    migrate: jobOf('migrate'),
    verify: jobOf('verify'),
  };
  const placed = (...places: Role['place'][]) =>
    Object.entries(manifests).flatMap(([name, manifest]) => {
      const { place, annotations, labels } = roles[name];
      return manifest && places.includes(place)
        ? { ...manifest, metadata: { ...manifest.metadata, annotations, labels } }
        : [];
    });
  return { templates: [configMap('always'), ...placed('ordinary', 'hook')], crds: placed('crds') };
}
