import type { Masker } from '../../kube/secrets/mask.ts';
import { maskerOf } from '../../kube/secrets/maskers.ts';
import { isRecord, type Json } from '../../model/json.ts';
import type { Desired } from '../../revision/revision.ts';
import type { SynthesisOutput, SynthesisRequest } from '../context/composition-state.ts';
import type { CompositionContext } from '../context/context.ts';
import { inputList, parseOutput, sanitizeResults, SynthesisError } from './krm-function.ts';
import { runInPod } from './pod-runner.ts';
import { readInputs } from './read-inputs.ts';
import { remoteOutput } from './remote-source.ts';
import { runAsProcess, slotFor } from './run-command.ts';
import { desiredInList } from './validate-output.ts';

/** Turns a Composition's source into its desired objects, and notes the inputs or the commit in its record. */
export async function synthesize(context: CompositionContext, request: SynthesisRequest): Promise<SynthesisOutput> {
  const { metadata, spec } = request.composition;
  const inline = (): SynthesisOutput => inlineOutput(context, request);
  if (spec.resources) return context.budgets.check(metadata.namespace, request.stop.signal, inline);
  if (spec.git ?? spec.chart) return remoteOutput(context, request);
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
  const inputs = await readInputs(context, request);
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

function maskerForSecrets(objects: readonly Json[]): Masker {
  return maskerOf(objects.filter(isRecord).filter(({ kind }) => kind === 'Secret'));
}
