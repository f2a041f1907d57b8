import { expect, it, onTestFinished } from 'vitest';
import { addressOf, cluster, plane } from '../control-plane/live.ts';
import { kubectl } from '../controller-runtime/install-controller.ts';
import { asYaml } from '../engine/objects.ts';
import { cliqueHarness, idOf, isOpen, isReady, until, type TestNamespace } from './harness.ts';
import { clique, IN_ORDER, set } from './sets.ts';

const { stage, start, objects } = await cliqueHarness();
const SIZE = 50;

/** Kills the controller from within the watch, as soon as the pods are in some state. */
async function runUntil(s: TestNamespace, isTime: () => boolean): Promise<void> {
  const controller = start('--no-leader-elect');
  s.onChange = () => void (isTime() && controller.child.kill('SIGKILL'));
  await controller.finished;
  s.onChange = undefined;
}

/** Has the server refuse to create one pod and to open another, so that no kill can come too late to be halfway. */
async function keepUnfinished({ namespace }: TestNamespace): Promise<() => Promise<unknown>> {
  const [apiVersion, metadata] = ['admissionregistration.k8s.io/v1', { name: namespace }];
  const start = "object.metadata.?annotations[?'tideway.dev/start'].orValue('')";
  const expression = `object.spec.hostname != 'p-0-c-${SIZE - 1}' && (object.spec.hostname != 'p-0-b-${SIZE - 1}' || ${start} != 'open')`;
  const matchConstraints = {
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
    resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE', 'UPDATE'], resources: ['pods'] }],
  };
  const policy = asYaml([
    {
      apiVersion,
      kind: 'ValidatingAdmissionPolicy',
      metadata,
      spec: { matchConstraints, validations: [{ expression }] },
    },
    {
      apiVersion,
      kind: 'ValidatingAdmissionPolicyBinding',
      metadata,
      spec: { policyName: namespace, validationActions: ['Deny'] },
    },
  ]);
  await kubectl(plane.kubeconfig, ['create', '-f', '-'], policy);
  const spec = { hostname: `p-0-c-${SIZE - 1}`, containers: [{ name: 'main', image: 'none' }] };
  const probe = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'probe' }, spec };
  const address = await addressOf('v1', 'Pod', namespace, 'probe');
  await until(() => expect(cluster.apply(address, probe, { dryRun: true })).rejects.toThrow('denied'));
  return () => kubectl(plane.kubeconfig, ['delete', '-f', '-'], policy);
}

it('is killed while it makes pods and opens gates, and then duplicates no pod, starts none early and misses none', async () => {
  const names = ['a', 'b', 'c'];
  const s = await stage(
    set(
      names.map((name) => clique(name, SIZE, { minAvailable: SIZE - 5 })),
      IN_ORDER,
    ),
  );
  const opened = (name: string) => s.pods(new RegExp(`^${name}-`)).filter(isOpen).length;
  s.run((pod) => !idOf(pod).startsWith('b-'));
  const letFinish = await keepUnfinished(s);
  await runUntil(s, () => s.ids().length > 0);
  expect((await s.list('Pod')).length).toBeLessThan(3 * SIZE);
  await runUntil(s, () => opened('b') > 0);
  const atDeath = (await s.list('Pod')).filter(isOpen).length;
  expect(atDeath).toBeLessThan(SIZE);
  await letFinish();

  const last = start('--no-leader-elect');
  await until(() => expect(opened('b')).toBe(SIZE));
  await s.settled();
  expect(opened('c')).toBe(0);
  await last.stop('SIGKILL');

  // The quorum is reached while no controller runs.
  s.run();
  await until(() => expect(s.pods(/^b-/).filter(isReady)).toHaveLength(SIZE));
  await runUntil(s, () => opened('c') > 0);
  const finisher = start('--no-leader-elect');
  await s.up(3 * SIZE);
  await finisher.stop();

  expect(s.history.filter(({ event }) => event === 'ADDED')).toHaveLength(3 * SIZE);
  expect(new Set(s.ids()).size).toBe(3 * SIZE);
  expect(s.deletions()).toEqual([]);
  const openings = s.readyOverTime().filter(({ pod }) => isOpen(pod));
  expect(openings.length).toBeGreaterThanOrEqual(2 * SIZE);
  for (const { pod, ready } of openings) {
    const parent = names[names.indexOf(idOf(pod)[0]!) - 1]!;
    expect(ready.filter((id) => id.startsWith(parent)).length).toBeGreaterThanOrEqual(SIZE - 5);
  }
});

it('takes no second pod when it is killed in the middle of an update', async () => {
  const body = set([clique('a', 3, { minAvailable: 1 })]);
  const s = await stage(body);
  const first = start('--no-leader-elect');
  await s.up(3);
  await first.stop();
  s.run(() => false);
  body.spec.template.cliques[0].spec.podSpec.containers[0].image = 'app:2';
  await s.apply(body);
  await runUntil(s, () => s.deletions().length > 0);

  await start('--no-leader-elect').logged('Leading');
  await s.hasPods(3);
  await s.settled();
  expect(s.deletions()).toHaveLength(1);
  await s.up(3);
  expect(s.deletions()).toHaveLength(3);
});

it('runs sets after an upgrade of the image alone, with no CRD for topology', async () => {
  const crd = JSON.stringify(objects.find(({ spec }) => spec?.names?.kind === 'ClusterTopologyBinding'));
  await kubectl(plane.kubeconfig, ['delete', '-f', '-'], crd);
  onTestFinished(async () => void (await kubectl(plane.kubeconfig, ['apply', '--server-side', '-f', '-'], crd)));
  const s = await stage(set([clique('a', 2)]));
  const controller = start('--no-leader-elect');
  s.run();
  await s.up(2);
  await controller.logged('Watching failed, and will be tried again');
  await controller.stop();
});
