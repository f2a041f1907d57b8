import { spawn } from 'node:child_process';
import type { Exit } from '../../cluster/port.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import type { Masker } from '../../kube/secrets/mask.ts';
import { maskerOf } from '../../kube/secrets/maskers.ts';
import { killGroup } from '../../load/programs/run-program.ts';
import type { Clock } from '../../model/clock.ts';
import { isRecord, type Json } from '../../model/json.ts';
import type { Desired } from '../../revision/revision.ts';
import type { InputRevision, Synthesizer } from '../api/types.ts';
import { allowStepsFor } from '../context/cel-budgets.ts';
import type { SynthesisOutput, SynthesisRequest } from '../context/composition-state.ts';
import type { CompositionContext } from '../context/context.ts';
import { boundRefsOf, declaredRevisionOf, lockstepMismatch, missingInputMessage } from '../context/input-revisions.ts';
import { gitOutput } from './git-source.ts';
import { inputList, parseOutput, sanitizeResults, SynthesisError } from './krm-function.ts';
import { runInPod } from './pod-runner.ts';
import { outputOf, slotFor, type SynthesizerJob } from './run-limits.ts';
import { desiredOf, entriesIn } from './validate-output.ts';

/**
 * Turns a Composition's source into its desired objects, and notes the inputs or the commit in the request's record.
 */
export async function synthesize(context: CompositionContext, request: SynthesisRequest): Promise<SynthesisOutput> {
  const { composition, synthesizer, stop } = request;
  const { resources, git } = composition.spec;
  const [tenant, { signal }] = [composition.metadata.namespace, stop];
  if (resources) return context.budgets.check(tenant, signal, () => inlineOutput(context, request));
  if (git) return gitOutput(context, request);
  if (!synthesizer) throw new Error('its Synthesizer was not found');
  return context.slots.synthesizers.run(slotFor(context, request, 'the Synthesizer is still running'), () =>
    programOutput(context, request, synthesizer),
  );
}

export function inlineOutput({ filter }: CompositionContext, { composition }: SynthesisRequest): SynthesisOutput {
  const entries = entriesIn(composition.spec.resources!, 'spec.resources', composition);
  allowStepsFor(entries.length);
  return { desired: desiredOf(entries, [], composition, filter), results: [] };
}

async function programOutput(
  context: CompositionContext,
  request: SynthesisRequest,
  synthesizer: Synthesizer,
): Promise<SynthesisOutput> {
  const { composition, record, stop } = request;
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
    const entries = entriesIn(output.items, 'items', composition);
    const check = (): Desired => {
      allowStepsFor(entries.length);
      return desiredOf(entries, [], composition, context.filter);
    };
    const desired = await context.budgets.check(composition.metadata.namespace, stop.signal, check);
    return { desired, results: sanitizeResults(output.results, mask) };
  } catch (error) {
    throw error instanceof SynthesisError ? new SynthesisError(sanitizeResults(error.results, mask)) : error;
  }
}

/** The watches may lag, so lockstep is checked again on what is really read. */
async function readInputs(
  context: CompositionContext,
  request: SynthesisRequest,
  synthesizer: Synthesizer,
): Promise<Map<string, LiveObject>> {
  const { composition, record } = request;
  const { cluster } = await context.clients.verified(composition);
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

/** Runs the command on this machine, as this user. The image is not used. */
function runAsProcess(job: SynthesizerJob, clock: Clock): Promise<Buffer> {
  return outputOf(job, clock, ({ argv: [program, ...args], input, onOutput, signal }) => {
    return new Promise<Exit>((resolve) => {
      // The command leads its own process group, so that its children are killed with it.
      const child = spawn(program!, args, { env: { PATH: process.env.PATH, ...job.environment }, detached: true });
      const stop = (): void => {
        resolve({ failure: 'it was stopped' });
        killGroup(child);
      };
      signal.addEventListener('abort', stop);
      child.stdout.on('data', (bytes: Buffer) => onOutput('stdout', bytes));
      child.stderr.on('data', (bytes: Buffer) => onOutput('stderr', bytes));
      child.stdin.on('error', () => undefined).end(input);
      child.on('error', ({ code }: NodeJS.ErrnoException) =>
        resolve({ failure: `${program} cannot be run (${code})` }),
      );
      child.on('close', (code, killer) => {
        signal.removeEventListener('abort', stop);
        resolve(code === null ? { failure: `it was ended by ${killer}` } : { code });
      });
    });
  });
}
