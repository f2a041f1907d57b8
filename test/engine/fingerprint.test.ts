import { expect, test } from 'vitest';
import { digestOf } from '../../src/revision/digest.ts';
import { fingerprinterOf, fingerprintOf } from '../../src/revision/fingerprint.ts';
import { bodyDigestOf } from '../../src/revision/revision.ts';

const TIME = '2026-01-01T00:00:00Z';
const declared = (group: string, kind: string, body: object) => ({ group, kind, body }) as never;
const live = (ours: object, theirs: object = {}) => ({
  metadata: {
    uid: 'u',
    managedFields: [
      { manager: 'tideway', operation: 'Apply', time: TIME, fieldsV1: ours },
      { manager: 'other', operation: 'Update', fieldsV1: theirs },
    ],
  },
});

test('an unchanged object has the fingerprint that ledgers of format 1 hold for it', () => {
  const map = declared('', 'ConfigMap', { data: {}, immutable: false, status: {} });
  const fields = { 'f:data': {}, 'f:immutable': {} };
  const stored = digestOf(`${bodyDigestOf(map)}|u|${TIME}|${JSON.stringify(fields)}`).slice(0, 16);
  expect(fingerprintOf(map, live(fields, { 'f:status': { 'f:phase': {} } }))).toBe(stored);
  expect(fingerprintOf(map, live({ 'f:immutable': {} }, { 'f:data': { '.': {}, 'f:key': {} } }))).toBe(stored);
  expect(fingerprintOf(map, live({ 'f:data': {} }, { 'f:immutable': {} }))).not.toBe(stored);
});

test("a custom resource's empty map may gain keys, but may not be removed or replaced as a whole", () => {
  const widget = declared('example.com', 'Widget', { spec: { data: {}, size: 1 } });
  const applied = fingerprintOf(widget, live({ 'f:spec': { 'f:data': {}, 'f:size': {} } }));
  const after = (theirs: object) => fingerprintOf(widget, live({ 'f:spec': { 'f:size': {} } }, { 'f:spec': theirs }));
  expect(after({ 'f:data': { 'f:key': {} } })).toBe(applied);
  expect(after({ 'f:data': {} })).not.toBe(applied);
  expect(after({})).not.toBe(applied);
});

test('a fingerprinter agrees with the whole manifest, also about empty maps in the items of a list', () => {
  const spec = { note: 'text', labels: {}, containers: [{ name: 'main', limits: {} }] };
  const pod = declared('', 'Pod', { metadata: { name: 'p' }, spec });
  const owning = (item: object) => live({ 'f:spec': { 'f:containers': { 'k:{"name":"main"}': item }, 'f:note': {} } });
  const [whole, taken] = [owning({ 'f:limits': {}, 'f:name': {} }), owning({ 'f:name': {} })];
  for (const { metadata } of [whole, taken]) expect(fingerprinterOf(pod)(metadata)).toBe(fingerprintOf(pod, whole));
  expect(fingerprinterOf(pod)(live({ 'f:spec': { 'f:note': {} } }).metadata)).not.toBe(fingerprintOf(pod, whole));
});
