import { strategyOf } from '../../deployers/eno/order.ts';
import { failsOpen } from '../../model/eno/annotations.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import type { Deletion } from '../act/remover.ts';
import type { Scene } from '../act/scene.ts';
import { maskedMessageOf } from '../masker.ts';

/** Throws the error again, unless the object fails open. */
export function writeFailingOpen(scene: Scene, object: KubeObject, error: unknown): 'failed' {
  scene.report('note', object, `${nameOf(object)} fails open, so the run goes on: ${excuse(scene, object, error)}`);
  return 'failed';
}

/** Its tombstone stays in the ledger for the next run. A teardown has no next run, so there the error stands. */
export function pruneFailingOpen(scene: Scene, object: KubeObject, error: unknown): Deletion {
  if (scene.tools.prepared.operation === 'delete' || strategyOf(object) === 'foreground') throw error;
  return { result: 'kept', why: `it fails open, and the next run tries again: ${excuse(scene, object, error)}` };
}

function excuse(scene: Scene, object: KubeObject, error: unknown): string {
  if (!failsOpen(object) || scene.tools.signal.aborted) throw error;
  return maskedMessageOf(scene.tools.prepared, error, object);
}
