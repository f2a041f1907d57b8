import { CRD } from '../kube/crd.ts';
import type { KubeObject } from '../model/object.ts';
import { workloadOf } from '../model/workload.ts';
import { isCustom } from '../needs/builder/object-index.ts';

/** Milliseconds. They are round guesses, there to show the shape of an order and not to predict it. */
export const TO_ADMIT = 200;
export const TO_GO = 2000;

export function timeToReady(object: KubeObject): number {
  const runs = workloadOf(object)?.runs;
  if (runs) return runs === 'task' ? 9800 : 4800;
  if (object.type === CRD) return 300;
  return isCustom(object) ? 2800 : 800;
}
