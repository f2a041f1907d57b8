import { join } from 'node:path';
import { expect, test } from 'vitest';
import { healthOfFiles } from '../../src/app/health.ts';
import { folderWith, startTideway } from '../cli.ts';
import { asYaml, configMap, definition, object } from '../engine/objects.ts';

const widget = (status?: object, kind = 'Widget') => object('example.com/v1', kind, 'w', {}, { status });
const health = (cwd: string, ...flags: string[]) =>
  startTideway(['health', '-f', 'live.yaml', ...flags], { cwd }).finished;

async function judged(objects: unknown[], more = {}) {
  return healthOfFiles([join(folderWith({ 'live.yaml': asYaml(objects), ...more }), 'live.yaml')]);
}

test('it keeps the order of lists and documents, with repeated and missing names, and exits 1 on a wait', async () => {
  const nameless = { apiVersion: 'example.com/v1', kind: 'Widget', status: { phase: 'Failed' } };
  const list = { apiVersion: 'v1', kind: 'List', items: [widget({ phase: 'Ready' }), widget(), nameless] };
  const { code, stdout } = await health(
    folderWith({ 'live.yaml': asYaml([list, configMap('c')]) }),
    '--format',
    'json',
  );
  const identity = { group: 'example.com', kind: 'Widget', namespace: '', name: 'w' };
  expect(JSON.parse(stdout)).toEqual({
    resources: [
      { object: identity, state: 'ready', reason: 'status.phase is Ready' },
      { object: identity, state: 'waiting', reason: 'it has no status yet' },
      { object: { ...identity, name: '' }, state: 'failed', reason: 'status.phase is Failed' },
      { object: { group: '', kind: 'ConfigMap', namespace: '', name: 'c' }, state: 'ready', reason: 'it exists' },
    ],
  });
  expect(code).toBe(1);
});

test('an unverified object exits 0, and the rule that is shown verifies it', async () => {
  const live = widget({ phase: 'Sunny' });
  const { code, stdout } = await health(folderWith({ 'live.yaml': asYaml([live]) }));
  expect([code, stdout.split('\n')[0]]).toEqual([0, 'unverified  Widget w: status.phase is Sunny']);
  const rules = stdout.match(/^ {2}.*\n/gm)!.join('');
  const verdicts = await judged([live, widget({ phase: 'Cloudy' })], { 'tideway.yaml': rules });
  expect(verdicts.map(({ state }) => state)).toEqual(['ready', 'waiting']);
});

test('a CRD in the input says whether a status is to come', async () => {
  const definitions = [definition('example.com', 'Setting'), definition('example.com', 'Widget', {}, true)];
  const verdicts = await judged([widget(undefined, 'Setting'), widget({ phase: 'Running' }), ...definitions]);
  expect(verdicts.slice(0, 2).map(({ reason }) => reason)).toEqual([
    'it exists',
    'its operator has not reported a Ready condition',
  ]);
});

test("a status that quotes a Secret's value is masked", async () => {
  const password = 'c0rrect-h0rse-Battery9';
  const secret = object('v1', 'Secret', 's', {}, { stringData: { password } });
  const statuses = [{ errorMessage: `bad ${password}` }, { phase: password }, { phase: 'Error', reason: password }];
  const verdicts = await judged([secret, ...statuses.map((status) => widget(status))]);
  expect(verdicts.slice(1).map(({ reason }) => reason)).toEqual(statuses.map(() => expect.stringContaining('***')));
  expect(verdicts.map(({ reason, rule }) => reason + rule).join()).not.toContain(password);
});

test('input with no object, or with something else, is refused', async () => {
  await expect(judged([{ apiVersion: 'v1', kind: 'List', items: [] }])).rejects.toThrow('holds no object');
  await expect(judged([{ status: {} }])).rejects.toThrow('apiVersion is missing');
});
