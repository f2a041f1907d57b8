import type { LiveObject } from '../../kube/live-object.ts';
import type { Masker } from '../../kube/secrets/mask.ts';
import { maskerOf } from '../../kube/secrets/maskers.ts';
import { isRecord, type Json } from '../../model/json.ts';
import type { Desired } from '../../revision/revision.ts';
import type { InputRevision, Synthesizer } from '../api/types.ts';
import type { SynthesisOutput, SynthesisRequest } from '../context/composition-state.ts';
import type { CompositionContext } from '../context/context.ts';
import { boundRefsOf, declaredRevisionOf, lockstepMismatch, missingInputMessage } from '../context/inputs.ts';
import { gitOutput } from './git-source.ts';
import { inputList, parseOutput, sanitizeResults, SynthesisError } from './krm-function.ts';
import { runInPod } from './pod-runner.ts';
import { runAsProcess, slotFor } from './run-command.ts';
import { desiredInList } from './validate-output.ts';

/** Turns a Composition's source into its desired objects, and notes the inputs or the commit in its record. */
export async function synthesize(context: CompositionContext, request: SynthesisRequest): Promise<SynthesisOutput> {
  const { metadata, spec } = request.composition;
  const inline = (): SynthesisOutput => inlineOutput(context, request);
  if (spec.resources) return context.budgets.check(metadata.namespace, request.stop.signal, inline);
  if (spec.git) return gitOutput(context, request);
  const slot = slotFor(context, request, 'the Synthesizer is still running');
  return context.slots.synthesizers.run(slot, () => programOutput(context, request));
}

export function inlineOutput({ filter }: CompositionContext, { composition }: SynthesisRequest): SynthesisOutput {
  return { desired: desiredInList(composition.spec.resources!, 'spec.resources', composition, filter), results: [] };
}

async function programOutput(context: CompositionContext, request: SynthesisRequest): Promise<SynthesisOutput> {
  const { composition, synthesizer, record, stop } = request;
  if (!synthesizer) throw new Error('its Synthesizer was not found');
  const { refs = [], image } = synthesizer.spec;
  const inputs = await readInputs(context, request, synthesizer);
  const environment = {
    ...Object.fromEntries((composition.spec.synthesisEnv ?? []).map(({ name, value = '' }) => [name, value])),
    COMPOSITION_NAME: composition.metadata.name,
    COMPOSITION_NAMESPACE: composition.metadata.namespace,
    SYNTHESIS_UUID: record.uuid,
    IMAGE: image,
  };
  const optional = refs.flatMap((ref) => (ref.optional ? ref.key : []));
  let mask = maskerForSecrets([...inputs.values()]);
  const input = inputList(inputs, optional);
  const job = { composition, synthesizer, uuid: record.uuid, environment, input, mask, signal: stop.signal };
  try {
    const isLocal = context.settings.runner === 'process';
    const output = parseOutput(await (isLocal ? runAsProcess(job, context.runtime.clock) : runInPod(context, job)));
    mask = maskerForSecrets([...inputs.values(), ...output.items]);
    if (output.results[0]?.severity === 'error') throw new SynthesisError(output.results);
    const check = (): Desired => desiredInList(output.items, 'items', composition, context.filter);
    const desired = await context.budgets.check(composition.metadata.namespace, stop.signal, check);
    return { desired, results: sanitizeResults(output.results, mask) };
  } catch (error) {
    throw error instanceof SynthesisError ? new SynthesisError(sanitizeResults(error.results, mask)) : error;
  }
}

/** The watches may lag, so lockstep is checked again on what is really read. */
async function readInputs(
  { clients }: CompositionContext,
  { composition, record }: SynthesisRequest,
  synthesizer: Synthesizer,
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
  const mismatch = lockstepMismatch(revisions, composition, synthesizer);
  if (mismatch) throw new Error(mismatch);
  record.inputRevisions = revisions.length > 0 ? revisions : undefined;
  return inputs;
}

function maskerForSecrets(objects: readonly Json[]): Masker {
  return maskerOf(objects.filter(isRecord).filter(({ kind }) => kind === 'Secret'));
}
