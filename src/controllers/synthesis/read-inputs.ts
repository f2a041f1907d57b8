import type { LiveObject } from '../../kube/live-object.ts';
import type { InputRevision } from '../api/types.ts';
import type { SynthesisRequest } from '../context/composition-state.ts';
import type { CompositionContext } from '../context/context.ts';
import { boundRefsOf, declaredRevisionOf, lockstepMismatch, missingInputMessage } from '../context/inputs.ts';

/** Reads the inputs as the tenant, and notes their revisions. The watches may lag, so lockstep is checked again. */
export async function readInputs(
  { clients }: CompositionContext,
  { composition, synthesizer, record }: SynthesisRequest,
): Promise<Map<string, LiveObject>> {
  const { cluster } = await clients.verified(composition);
  const boundRefs = boundRefsOf(composition, synthesizer);
  const objects = await Promise.all(
    boundRefs.map(async ({ kind, namespace, name }) => {
      const type = name === undefined ? undefined : await cluster.resolve(kind);
      return type && cluster.get({ type, namespace, name: name! });
    }),
  );
  const inputs = new Map<string, LiveObject>();
  const revisions: InputRevision[] = [];
  for (const [index, bound] of boundRefs.entries()) {
    const object = objects[index];
    if (!object && missingInputMessage(bound)) throw new Error(missingInputMessage(bound));
    if (!object) continue;
    inputs.set(bound.ref.key, object);
    revisions.push({ key: bound.ref.key, source: bound.source, ...declaredRevisionOf(object) });
  }
  const mismatch = synthesizer && lockstepMismatch(revisions, composition, synthesizer);
  if (mismatch) throw new Error(mismatch);
  record.inputRevisions = revisions.length > 0 ? revisions : undefined;
  return inputs;
}
