// Stuck states made with kubectl alone, on a control plane with no scheduler, kubelet or operator.
import { execFile, spawnSync } from 'node:child_process';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { connect } from '../../src/cluster/kube/connect.ts';
import { diagnose } from '../../src/diagnose/diagnose.ts';
import { parseTargetArgument, resolveTargetArgument } from '../../src/diagnose/resolve-target.ts';
import { shippedRules } from '../../src/load/config/shipped-rules.ts';
import { systemClock } from '../../src/model/clock.ts';
import { folderWith, kubeconfigLike, tideway } from '../cli.ts';
import { findProgram } from '../control-plane/control-plane.ts';
import { auditedWrites, eventually, freshName, plane } from '../control-plane/live.ts';
import {
  account,
  claim,
  definition,
  deployment,
  mayUpdate,
  mounting,
  object,
  podSpec,
  service,
  webhook,
} from './stuck-states.ts';

const KUBECTL = findProgram('kubectl');
const id = freshName('why');
const [main, doomed, guarded, limited, empty] = ['main', 'doomed', 'guarded', 'limited', 'empty'].map(
  (part) => `${id}-${part}`,
);
const group = `${id}.example.com`;
const SECRET_VALUE = 'correct-horse-battery';
const environment = { ...process.env, KUBECONFIG: plane.kubeconfig, KUBECACHEDIR: folderWith({}) };
const kubeconfigs = { reader: '', tenant: '' };

async function kubectl(args: string, input = '') {
  const running = promisify(execFile)(KUBECTL, args.split(' '), { env: environment });
  running.child.stdin!.on('error', () => {}).end(input);
  return (await running).stdout;
}

function apply(...items: object[]) {
  return kubectl('apply --validate=false -f -', JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
}

const within = (namespace, ...items) => items.map((item) => ({ ...item, metadata: { ...item.metadata, namespace } }));

async function kubeconfigOf(name: string) {
  return kubeconfigLike(plane.kubeconfig, { token: (await kubectl(`create token ${name} -n ${main}`)).trim() });
}

function why(target: string, namespace: string, flags: string[] = [], user = kubeconfigs.reader) {
  return tideway(['why', target, '-n', namespace, ...flags], { env: { KUBECONFIG: user } });
}

/** In this process, which is quicker to repeat while Kubernetes' controllers catch up. */
function expectChain(target: string, namespace: string, texts: (string | RegExp)[]) {
  return eventually(async () => {
    const { cluster } = await connect({ kubeconfig: kubeconfigs.reader });
    const surroundings = { cluster, clock: systemClock, rules: shippedRules() };
    try {
      const diagnosis = await diagnose(
        surroundings,
        await resolveTargetArgument(surroundings, parseTargetArgument(target), namespace),
      );
      expect(diagnosis.chain.map(({ text }) => text)).toEqual(
        texts.map((text) => (typeof text === 'string' ? text : expect.stringMatching(text))),
      );
      return diagnosis;
    } finally {
      cluster.close();
    }
  }, 30_000);
}

/** Runs a command as it was printed. */
function paste(command: string) {
  const { status, stderr } = spawnSync('sh', ['-c', command], { env: environment, encoding: 'utf8' });
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
}

beforeAll(async () => {
  const reads = ['get', 'list'];
  await apply(
    ...[main, doomed, guarded, limited, empty].map((name) => object('v1', 'Namespace', name)),
    definition(group, 'Widget', { shortNames: [`wd${id.slice(4)}`] }),
    definition(group, 'Gadget'),
    ...account(main, 'reader', [{ apiGroups: ['*'], resources: ['*'], verbs: reads }]),
    ...account(main, 'tenant', [
      { apiGroups: ['', 'apps', group], resources: ['pods', 'replicasets', 'deployments', 'widgets'], verbs: reads },
    ]),
    ...account(main, 'widget-operator', mayUpdate(group, 'widgets')),
    ...account(main, 'gadget-operator', mayUpdate(group, 'gadgets')),
    webhook(guarded, { operations: ['CREATE'], resources: ['pods'] }),
    ...within(guarded, service('guard')),
    ...within(limited, object('v1', 'ResourceQuota', 'tight', { spec: { hard: { pods: '0' } } })),
  );
  await kubectl(`wait --for=condition=Established crd/widgets.${group} crd/gadgets.${group}`);
  // A quota holds only once its controller has counted.
  await kubectl(`wait --for=jsonpath={.status.hard.pods}=0 quota/tight -n ${limited}`);
  const finalized = (kind, name) => object(`${group}/v1`, kind, name, {}, { finalizers: [`${group}/clean-up`] });
  await apply(
    ...within(
      main,
      deployment(
        'web',
        podSpec({}, { envFrom: [{ secretRef: { name: 'there' } }, { secretRef: { name: 'database' } }] }),
        3,
      ),
      object('v1', 'Secret', 'there', { stringData: { password: SECRET_VALUE } }, { finalizers: [`${group}/keep`] }),
      deployment('anonymous', podSpec({ serviceAccountName: 'nobody' })),
      deployment('widget-operator', podSpec({ serviceAccountName: 'widget-operator' })),
      deployment('gadget-operator', podSpec({ serviceAccountName: 'gadget-operator' }), 0),
      finalized('Gadget', 'g'),
      claim('classless', { storageClassName: id }),
      deployment('store', podSpec(mounting('classless'))),
      claim('held'),
      deployment('holder', podSpec({ ...mounting('held'), nodeName: 'node-1' })),
      object('v1', 'ConfigMap', 'fine'),
    ),
    ...within(doomed, finalized('Widget', 'w')),
    ...within(guarded, deployment('web')),
    ...within(
      limited,
      deployment('web'),
      object('batch/v1', 'Job', 'once', { spec: { template: { spec: podSpec({ restartPolicy: 'Never' }) } } }),
    ),
  );
  await kubectl(
    `delete --wait=false -n ${main} namespace/${doomed} deployment/widget-operator gadgets.${group}/g secret/there`,
  );
  [kubeconfigs.reader, kubeconfigs.tenant] = await Promise.all([kubeconfigOf('reader'), kubeconfigOf('tenant')]);
});

afterAll(async () => {
  await kubectl(
    `delete --wait=false --ignore-not-found apiservice/v1.metrics.${group} validatingwebhookconfiguration/${guarded}`,
  );
  await kubectl(`delete --wait=false namespaces ${main} ${guarded} ${limited}`);
});

describe('the true root cause', () => {
  test("a pod's missing Secret", async () => {
    const { repairs, others, unseen } = await expectChain('deploy/web', main, [
      /^Deployment web is not ready until Pod web-\S+ is ready$/,
      /^Pod web-\S+ is not ready until Secret database exists$/,
      `Secret database does not exist in namespace ${main}`,
    ]);
    expect(repairs[0]!.text).toContain(`Create Secret ${main}/database`);
    expect({ others, unseen }).toEqual({ others: [], unseen: [] });
  });

  test('a missing service account', async () => {
    await kubectl(`wait --for=condition=ReplicaFailure deploy/anonymous -n ${main}`);
    const { chain } = await expectChain('Deployment.apps/anonymous', main, [
      'Deployment anonymous gets no pods until ServiceAccount nobody exists',
      `ServiceAccount nobody does not exist in namespace ${main}`,
    ]);
    expect(chain[0]!.because).toMatch(/service account/);
  });

  test('a quota', async () => {
    const { repairs } = await expectChain('deployments/web', limited, [
      /^Deployment web gets no pods: .*exceeded quota: tight/,
    ]);
    expect(repairs[0]!.kubectl).toEqual(['describe', 'resourcequota/tight', '-n', limited]);
  });

  test('a refusal that only an Event tells of', () =>
    expectChain('job/once', limited, [/^Job once gets no pods: .*exceeded quota: tight/]));

  test('a missing storage class', () =>
    expectChain('deploy/store', main, [
      /^Deployment store is not ready until Pod/,
      /is not ready until PersistentVolumeClaim classless is bound$/,
      `PersistentVolumeClaim classless is not ready until StorageClass ${id} exists`,
      `StorageClass ${id} does not exist`,
    ]));

  test('a protected claim', async () => {
    await eventually(async () => expect(await kubectl(`get pods -l app=holder -n ${main} -o name`)).not.toBe(''));
    await kubectl(`delete --wait=false pvc/held -n ${main}`);
    const { repairs } = await expectChain('pvc/held', main, [
      /^PersistentVolumeClaim held does not go away until Pod holder-\S+ is gone$/,
      /^Pod holder-\S+ stays, or is made again, until ReplicaSet/,
      /until Deployment holder is gone$/,
      'Deployment holder is still there, and has not been deleted',
    ]);
    expect(repairs.at(-1)!.leaves).toContain('Pods that still use it');
  });

  test('a webhook with no backend, whose printed repair works', async () => {
    await expectChain('deploy/web', guarded, [
      `Deployment web gets no pods while webhook check.${guarded}.example.com of ValidatingWebhookConfiguration ${guarded} fails`,
      `Service guard has no backend: no pod or workload in namespace ${guarded} has the labels app=guard`,
    ]);
    const { repairs } = JSON.parse((await why('deploy/web', guarded, ['--format', 'json'])).stdout);
    expect(repairs.map(({ risk }) => risk)).toEqual(['safe', 'disruptive']);
    paste(repairs[1].command);
    await eventually(() => kubectl(`run trial --image=example.test/app:1 -n ${guarded}`));
  });

  test('an operator that is scaled to zero', async () => {
    const { repairs } = await expectChain(`gadget.${group}/g`, main, [
      `Gadget g keeps the finalizer ${group}/clean-up until Deployment gadget-operator has a ready pod`,
      'Deployment gadget-operator is scaled to zero',
    ]);
    expect(repairs.map(({ risk, kubectl }) => [risk, kubectl![0]])).toEqual([
      ['safe', 'scale'],
      ['destructive', 'patch'],
    ]);
  });

  test('a terminating Namespace, held by a finalizer whose operator is gone', async () => {
    const { chain } = await expectChain(`ns/${doomed}`, main, [
      `Namespace ${doomed} does not go away until Widget w is gone`,
      `Widget w is held by the finalizer ${group}/clean-up, and no operator that would remove it is found in the cluster`,
    ]);
    expect(chain[1]!.because).toContain(`ServiceAccount ${main}/widget-operator still has rights over its kind`);
    const { code, stdout } = await why(`namespace/${doomed}`, main);
    expect(code).toBe(1);
    expect(stdout).toMatch(
      /root cause: Widget w is held[^]*1\. Bring back the operator[^]*2\. \[destructive\][^]*Leaves behind: The clean-up/,
    );
  });

  test('a dead APIService', async () => {
    const spec = {
      group: `metrics.${group}`,
      version: 'v1',
      groupPriorityMinimum: 100,
      versionPriority: 100,
      insecureSkipTLSVerify: true,
    };
    const name = `v1.metrics.${group}`;
    await apply(
      object('apiregistration.k8s.io/v1', 'APIService', name, {
        spec: { ...spec, service: { namespace: main, name: 'metrics' } },
      }),
    );
    await kubectl(`delete --wait=false namespace/${empty}`);
    await kubectl(`wait --for=condition=NamespaceDeletionDiscoveryFailure namespace/${empty}`);
    const { chain, unseen } = await expectChain(`ns/${empty}`, main, [
      `Namespace ${empty} does not go away until APIService ${name} is ready`,
      `APIService ${name} is not Available until Service metrics has a ready pod`,
      `Service metrics does not exist in namespace ${main}`,
    ]);
    expect(chain[0]!.because).toContain('NamespaceDeletionDiscoveryFailure=True');
    expect(unseen).toEqual([
      { code: 'unavailable', message: `the kinds of metrics.${group}/v1: its API does not answer` },
    ]);
  });
});

describe('the command', () => {
  test('says what it may not read, and blames nothing that it could not see', async () => {
    const [pods, widget] = await Promise.all([
      why('deploy/web', main, [], kubeconfigs.tenant),
      why(`widgets.${group}/${doomed}/w`, main, ['--format', 'json'], kubeconfigs.tenant),
    ]);
    expect(pods.stdout).toMatch(
      new RegExp(`Could not see:[^]*Secret ${main}/database: this account may not read that`),
    );
    expect(pods.stdout).not.toContain('does not exist');
    const { chain, unseen } = JSON.parse(widget.stdout);
    expect(chain.at(-1).text).toContain('whose operator could not be looked for');
    expect(unseen).toContainEqual({
      code: 'forbidden',
      message: 'clusterroles.rbac.authorization.k8s.io: this account may not read that',
    });
  });

  test("prints no Secret's value", async () => {
    const outcomes = await Promise.all([why('secret/there', main), why('secret/there', main, ['--format', 'json'])]);
    for (const { stdout, stderr } of outcomes) {
      expect(stdout).toContain(`${group}/keep`);
      expect(stdout + stderr).not.toMatch(new RegExp(`${SECRET_VALUE}|${btoa(SECRET_VALUE)}`));
    }
  });

  test('exits 0 for what is fine, 1 for what is not there, and 2 for bad usage', async () => {
    const [fine, missing, unknown, malformed] = await Promise.all(
      ['cm/fine', 'cm/none', 'deploymnt/web', 'a/b/c/d'].map((target) => why(target, main)),
    );
    expect(fine).toEqual({ code: 0, stdout: `ConfigMap ${main}/fine is not stuck: it exists\n`, stderr: '' });
    expect(missing).toMatchObject({ code: 1, stdout: expect.stringContaining('was not found') });
    expect(unknown).toMatchObject({ code: 2, stderr: expect.stringContaining('did you mean deployment?') });
    expect(malformed).toMatchObject({ code: 2, stderr: expect.stringContaining('write KIND/NAME') });
  });

  test("takes a CRD's short name, and prints a removal that works", async () => {
    const { repairs } = JSON.parse((await why(`wd${id.slice(4)}/w`, doomed, ['--format', 'json'])).stdout);
    paste(repairs.at(-1).command);
    expect(await kubectl(`get widgets.${group} -n ${doomed} -o name`)).toBe('');
  });

  test('has not tried a single write', () => {
    // Refused writes are logged too, and those of kubectl show that the log is being kept.
    const writes = auditedWrites();
    expect(writes.some(({ name }) => name === doomed)).toBe(true);
    expect(writes.filter(({ user }) => user.startsWith(`system:serviceaccount:${main}:`))).toEqual([]);
  });
});
