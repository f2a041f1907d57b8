import { object } from '../objects.ts';

/** Annotations with Eno's prefix. A value that is not text is written as JSON. */
export function eno(marks: Record<string, unknown>): Record<string, string> {
  const text = (value) => (typeof value === 'string' ? value : JSON.stringify(value));
  return Object.fromEntries(Object.entries(marks).map(([name, value]) => [`eno.azure.io/${name}`, text(value)]));
}

export function patch(name: string, ops: unknown, annotations = {}, kind = 'ConfigMap', apiVersion = 'v1') {
  return object('eno.azure.io/v1', 'Patch', name, annotations, { patch: { apiVersion, kind, ops } });
}

export const DELETE = [{ op: 'add', path: '/metadata/deletionTimestamp', value: 'any value' }];
export const set = (key: string, value: string) => ({ op: 'add', path: `/data/${key}`, value });
export const HELD = { metadata: { finalizers: ['example.com/hold'] } };
export const RELEASED = { metadata: { finalizers: null } };
