import { expect, test } from 'vitest';
import { outcomeLines } from '../../src/report/outcome.ts';
import { coloursFor } from '../../src/report/text-format.ts';
import { configMap, deployment, GATED } from './objects.ts';
import { Rig } from './rig.ts';

const hook = (events: string) => ({ 'helm.sh/hook': events });
const web = deployment('web', {}, { containers: [{ name: 'web', envFrom: [{ configMapRef: { name: 'made' } }] }] });

test('a workload that needs a later hook is refused, and the cure is not to wait', async () => {
  const [rig, objects] = [new Rig(), [web, configMap('made', hook('post-install'))]];
  await expect(rig.apply(objects)).rejects.toMatchObject({ cures: ['no-wait'] });
  expect((await rig.apply(objects, { wait: false })).result).toBe('applied');
  expect(rig.log('applied', 'ready')).toEqual(['applied web', 'applied made']);
});

test('what was not waited for is recorded as ready only once it is seen so', async () => {
  const [rig, objects] = [new Rig(), [configMap('slow', GATED), configMap('plain')]];
  const readiness = async () => (await rig.ledger())!.states.map(({ ready }) => ready !== undefined);
  await rig.apply(objects, { wait: false });
  expect(await readiness()).toEqual([false, true]);
  await rig.patch('ConfigMap', 'slow', { data: { open: 'yes' } });
  expect((await rig.apply(objects, { wait: false })).result).toBe('ready');
  expect(await readiness()).toEqual([true, true]);
});

test('a timeout suggests --no-wait only where that would help', async () => {
  const report = async (object: unknown) =>
    outcomeLines({ outcome: await new Rig().apply([object]) }, { timeout: 1, elapsed: 1 }, coloursFor({}, {})).join();
  expect(await report(configMap('slow', GATED))).toContain('--no-wait');
  expect(await report(configMap('slow', { ...GATED, ...hook('pre-install') }))).toMatch(
    /^app is not Ready(?!.*no-wait)/,
  );
});

test('an object that has taken the place of a hook is pruned, although Helm would leave the hook', async () => {
  const secret = (annotations = {}) => ({ ...configMap('login', annotations, {}), kind: 'Secret' });
  const rig = new Rig();
  await rig.apply([secret(hook('pre-install')), secret()]);
  expect(rig.names('Secret')).toContain('login');
  await rig.apply([configMap('other')]);
  expect(rig.names('Secret')).not.toContain('login');
});
