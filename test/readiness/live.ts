import type { LiveObject } from '../../src/kube/live-object.ts';

/** An object in its second generation. */
export function live(apiVersion: string, kind: string, rest = {}): LiveObject {
  return { apiVersion, kind, metadata: { name: 'x', uid: '1', resourceVersion: '1', generation: 2 }, ...rest };
}

export const condition = (type: string, status: string, rest = {}) => ({ conditions: [{ type, status, ...rest }] });

export const verdict = ({ state, reason }) => `${state}: ${reason}`;
