import { expect, test } from 'vitest';
import { Deadlocked } from '../../src/engine/prepare/prepared-run.ts';
import { InputError } from '../../src/model/problem.ts';
import { asYaml, configMap, deployment, job, object } from '../engine/objects.ts';
import { Rig } from '../engine/rig.ts';
import { seeded } from '../seeded.ts';
import { checked } from './sketches.ts';

const ROUNDS = Number(process.env.FUZZ_ROUNDS ?? 400);
const DEPLOYERS = ['argocd', 'helm', 'flux', 'kapp', 'eno', 'kubectl', 'tideway'] as const;

const NOISE = [...' ,/.*?=\n"\\é', '__proto__', 'constructor'];
const NUMBER = ['1', '0', '-', '+', '255', '9'.repeat(20), '1e3', '0x1'];
const SWITCH = ['true', 'false', 'True', 'keep', 'orphan', 'disabled'];
const TARGETS = ['ConfigMap/a', 'Deployment/*', 'Job.batch/app/c', '2 of ', '0 of ', ' gone', ' exists', ', '];
const CEL = ['self', '.data', 'true', ' == ', 'has(self.x)', '1', '[0]', '.exists(x, true)', ...'()!'];
const HOOKS = ['PreSync', 'Sync', 'PostDelete', 'Skip', 'pre-install', 'post-upgrade', 'pre-delete', ','];
const POLICIES = ['HookSucceeded', 'BeforeHookCreation', 'hook-succeeded', 'hook-failed', ','];
const DURATION = ['1', '0', '1.5', 's', 'h', 'ms', '-', '9'.repeat(20)];

/** Pieces of each annotation's own grammar, so that many values get past its first check. */
const GRAMMARS: Record<string, readonly string[]> = {
  'tideway.dev/apply-needs': TARGETS,
  'tideway.dev/ready-needs': TARGETS,
  'tideway.dev/delete-needs': TARGETS,
  'tideway.dev/ready-when': CEL,
  'tideway.dev/failed-when': CEL,
  'tideway.dev/keep': SWITCH,
  'tideway.dev/recreate': SWITCH,
  'tideway.dev/release-finalizers': ['example.com/x after 1s', 'example.com/x', ' after ', ...DURATION],
  'argocd.argoproj.io/sync-wave': NUMBER,
  'argocd.argoproj.io/hook': HOOKS,
  'argocd.argoproj.io/hook-delete-policy': POLICIES,
  'argocd.argoproj.io/sync-options': ['Prune=false', 'Delete=', 'confirm', 'PruneLast=true', 'Replace=true', ','],
  'helm.sh/hook': HOOKS,
  'helm.sh/hook-weight': NUMBER,
  'helm.sh/hook-delete-policy': POLICIES,
  'helm.sh/resource-policy': SWITCH,
  'eno.azure.io/readiness': CEL,
  'eno.azure.io/readiness-group': NUMBER,
  'eno.azure.io/deletion-group': NUMBER,
  'eno.azure.io/deletion-strategy': [...SWITCH, 'foreground'],
  'eno.azure.io/reconcile-interval': DURATION,
  'eno.azure.io/overrides': ['[{"path":"self.data.x","value":"y"}]', '[{"path":"self', '"}]', '[null]', ...'[]{}1'],
  'kapp.k14s.io/change-group': ['g', '{name}', '{crd-kind}', '{', '}'],
  'kapp.k14s.io/change-rule': ['upsert after upserting g', 'delete before deleting g', 'upsert ', 'after ', '{name}'],
  'config.kubernetes.io/depends-on': ['/namespaces/app/ConfigMap/a', 'apps/namespaces/app/Deployment/b', '/Node/n'],
};

function randomObjects({ times, pick, chance }: ReturnType<typeof seeded>) {
  const entry = (key: string) => [key, times(1, 3, () => pick(chance(12) ? NOISE : GRAMMARS[key]!)).join('')];
  const metadata = () => Object.fromEntries(times(0, 1, () => entry(pick(Object.keys(GRAMMARS)))));
  return [configMap('a', metadata()), deployment('b', metadata()), job('c', metadata())];
}

/** An input must give a result, or be refused with a file and a line. Both must be common. */
async function expectResultsOrRefusals(inputOf: (random) => unknown, run: (input, random) => Promise<unknown>) {
  let refused = 0;
  for (let seed = 0; seed < ROUNDS; seed++) {
    const random = seeded(seed);
    const input = inputOf(random);
    await run(input, random).catch((error) => {
      if (error instanceof Deadlocked) return;
      if (!(error instanceof InputError)) throw new Error(`failed on ${JSON.stringify(input)}`, { cause: error });
      const unplaced = error.problems.filter(({ file, line }) => !file || !line);
      expect(unplaced, JSON.stringify(input)).toEqual([]);
      refused++;
    });
  }
  expect(refused / ROUNDS).toBeGreaterThan(0.1);
  expect(refused / ROUNDS).toBeLessThan(0.9);
}

test('any annotation is checked or refused, under every deployer', () =>
  expectResultsOrRefusals(randomObjects, (objects, { pick }) =>
    checked({ 'all.yaml': asYaml(objects) }, pick(DEPLOYERS)),
  ));

test('any annotation is deployed and torn down, or refused', () =>
  expectResultsOrRefusals(randomObjects, async (objects) => {
    const rig = new Rig();
    await rig.apply(objects, { timeout: 2000 });
    await rig.delete({ timeout: 2000 });
  }));

test("any rule's selectors are used or refused", () => {
  const randomRule = ({ times, pick, chance }) => {
    const glob = () =>
      chance(5) ? pick([null, 1, {}]) : pick(['*', ['a', 'b'], times(1, 2, () => pick(NOISE)).join('')]);
    const expression = () =>
      pick(['true', 'self.metadata.name', 'other.x == 1', times(1, 3, () => pick(CEL)).join('')]);
    const labels = () => Object.fromEntries([[pick(NOISE), pick(NOISE)]]);
    const keys = { group: glob, kind: glob, name: glob, namespace: glob, installs: glob, labels, where: expression };
    const selector = (makers) =>
      Object.fromEntries(times(1, 2, () => pick(Object.keys(makers))).map((key) => [key, makers[key]()]));
    const needs = selector({ ...keys, nameFrom: expression, namespaceFrom: expression, count: () => pick([0, 1, 9]) });
    return { name: 'r', match: selector(keys), to: pick(['apply', 'ready', 'delete']), needs };
  };
  const all = asYaml([configMap('a'), deployment('b'), job('c')]);
  return expectResultsOrRefusals(randomRule, (rule, { pick }) =>
    checked({ 'all.yaml': all, 'tideway.yaml': JSON.stringify({ rules: [rule] }) }, pick(DEPLOYERS)),
  );
});

test('any label selector is checked', async () => {
  for (let seed = 0; seed < ROUNDS; seed++) {
    const { times, pick, chance } = seeded(seed);
    const either = (good: unknown) => (chance(75) ? good : pick([null, 1, 'x', [], [null], {}, { __proto__: null }]));
    const expression = () => ({
      key: either(pick(['app', 'constructor', 'kubernetes.io/metadata.name'])),
      operator: either(pick(['In', 'NotIn', 'Exists', 'DoesNotExist'])),
      values: either(['b', 'app']),
    });
    const selector = () =>
      either({ matchLabels: either({}), matchExpressions: either(times(0, 2, () => either(expression()))) });
    const webhook = {
      name: 'w.example.com',
      clientConfig: { service: { namespace: 'app', name: 's' } },
      rules: either([{ apiGroups: either(['*']), operations: either(['*']), resources: either(['*']) }]),
      namespaceSelector: selector(),
      objectSelector: selector(),
    };
    const objects = [
      object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', 'w', {}, { webhooks: [webhook] }),
      object('v1', 'Service', 's', {}, { spec: { selector: either({ app: either('b') }) } }),
      deployment('b'),
    ];
    const result = checked({ 'all.yaml': asYaml(objects) }, pick(DEPLOYERS));
    await expect(result, JSON.stringify(objects)).resolves.toHaveProperty('findings');
  }
});
