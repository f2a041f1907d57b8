import { expect, test } from 'vitest';
import type { RunOutcome } from '../../src/engine/run.ts';
import { outcomeLines, type RunResult } from '../../src/report/outcome.ts';
import { coloursFor } from '../../src/report/text-format.ts';
import { shippedRules } from '../../src/load/config/shipped-rules.ts';
import { configMap, definition, GATED, object, wave } from '../engine/objects.ts';
import { Rig } from '../engine/rig.ts';

const SCREEN = { columns: 80, rows: 24 };
const PLAIN = coloursFor({}, {});
const report = (result: RunResult, screen?: typeof SCREEN) =>
  outcomeLines(result, { timeout: 60_000, elapsed: 1000 }, PLAIN, screen);

function expectToFit(lines: string[]): void {
  const rows = lines.reduce((sum, { length }) => sum + (Math.ceil(length / 80) || 1), 0);
  expect(rows, lines.join('\n')).toBeLessThan(24);
}

const pod = (name: string, annotations = {}) =>
  object('v1', 'Pod', name, annotations, {
    spec: { containers: [{ name: 'main', image: 'app:1', envFrom: [{ secretRef: { name: 'login' } }] }] },
  });
const ROOT = /root cause: Secret login does not exist in namespace default/;

function withFirstHoldup(outcome: RunOutcome, changes: object): RunOutcome {
  const [first, ...others] = outcome.explanation!.holdups;
  return { ...outcome, explanation: { holdups: [{ ...first!, ...changes }, ...others] } };
}

test('a failure of many objects fits the screen and ends with its cause, and a pipe gets more', async () => {
  const pods = Array.from({ length: 30 }, (_, index) => pod(`p${index}`));
  const outcome = await new Rig().apply([...pods, configMap('later', wave(1))]);
  const [fitted, whole] = [report({ outcome }, SCREEN), report({ outcome })];
  expectToFit(fitted);
  expect(fitted.filter(({ length }) => length > 80)).toEqual([]);
  expect(fitted.join('\n')).toMatch(/Create Secret default\/login.*and 26 more/s);
  expect(whole.length).toBeGreaterThan(24);
  for (const lines of [fitted, whole]) expect(lines.at(-1)).toMatch(ROOT);
});

test('a long log is printed whole above the failure, and a long message keeps both its ends', async () => {
  const log = { pod: 'p', container: 'main', lines: Array.from({ length: 20 }, (_, index) => `line ${index + 1}`) };
  const reason = `it began ${'and went on '.repeat(200)}and ended`;
  const outcome = withFirstHoldup(await new Rig().apply([pod('p')]), { log, reason, diagnosis: undefined });
  const lines = report({ outcome }, SCREEN);
  const headline = lines.findIndex((line) => line.startsWith('app is not Ready'));
  expect(lines.slice(0, headline).filter((line) => line.startsWith('  | '))).toHaveLength(20);
  expectToFit(lines.slice(headline));
  expect(lines.slice(headline).join('\n')).toMatch(/\| line 20\n\ncause: Pod default\/p: it began.* … .*and\s+ended$/s);
  expect(report({ outcome }).at(-1)).toBe(`cause: Pod default/p: ${reason}`);
});

test('the cause comes after what became of the rollback', async () => {
  const rig = new Rig();
  const ready = { ...(await rig.apply([configMap('a')])), repeats: 1 };
  const outcome = await rig.apply([configMap('a'), pod('p')]);
  const stuck = { ...(await rig.apply([configMap('a', GATED)])), repeats: 1 };
  for (const [rollback, told, cause] of [
    [ready, /Rolled back to revision 1/, ROOT],
    ['There is no other revision to go back to.', /Not rolled back/, ROOT],
    [stuck, /Secret login does not exist.*Could not finish rolling back/s, /cause: ConfigMap a is not ready/],
  ] as const) {
    const lines = report({ outcome, rollback }, SCREEN);
    expectToFit(lines);
    expect(lines.join('\n')).toMatch(told);
    expect(lines.at(-1)).toMatch(cause);
  }
});

test.for([
  ['no order', {}, {}, undefined],
  ['a Helm hook', { 'helm.sh/hook': 'pre-install' }, {}, undefined],
  ['an Argo CD hook', { 'argocd.argoproj.io/hook': 'PreSync' }, {}, undefined],
  ['a wave on another object', {}, wave(2), ['wave 2']],
  ['its own wave', wave(-1), {}, ['wave -1']],
] as const)('a failure with %s names only the declared waves', async ([, own, other, waves]) => {
  const outcome = await new Rig().apply([pod('p', own), configMap('a', other)]);
  const text = report({ outcome }).join('\n');
  const named = waves ? text.match(/wave -?\d+/g) : text.match(/wave/g);
  expect(named ? [...new Set(named)] : undefined).toEqual(waves);
});

test("a failure quotes the user's CEL, and not that of a shipped rule", async () => {
  const rig = new Rig();
  const rules = shippedRules();
  Object.assign(rig.site, { rules });
  const rule = rules.find(({ name }) => name === 'cloudnative-pg-backup-status')!;
  expect(rule.readyWhen).toContain('self.');
  const custom = object('postgresql.cnpg.io/v1', 'Backup', 'main');
  const outcome = await rig.apply([definition('postgresql.cnpg.io', 'Backup'), custom, configMap('a', GATED)]);
  const text = report({ outcome }).join('\n');
  expect(text).toContain('Backup default/main: it has no status yet');
  expect(new Set(text.match(/self\.[\w.]+/g))).toEqual(new Set(['self.data.open']));
});

test('a teardown and a rollback do not advise --adopt, which they lack', async () => {
  const rig = new Rig();
  const theirs = (name: string) =>
    rig.cluster.create(rig.address('ConfigMap', name), configMap(name), { manager: 'test' });
  const hook = configMap('cleanup', { 'helm.sh/hook': 'pre-delete' });
  await rig.apply([configMap('old'), hook]);
  await rig.apply([configMap('new'), hook]);
  await theirs('old');
  await expect(rig.apply([configMap('old'), hook])).rejects.toThrow('pass --adopt');
  await expect(rig.apply([configMap('old'), hook], { repeats: 1 })).rejects.toThrow('an apply has to adopt it first');

  await theirs('cleanup');
  const text = report({ outcome: (await rig.delete())! }).join('\n');
  expect(text).toMatch(/pass --skip-hooks.*cause: .*cleanup: it exists and is not part of this stack/s);
  expect(text).not.toContain('--adopt');
});
