// The code that runs inside a render process.
import { posix } from 'node:path';
import { requestFromSource } from '../../app/request/request.ts';
import type { Cluster } from '../../cluster/port.ts';
import { isWritten } from '../../deployers/tideway/hook-annotations.ts';
import type { Ledger } from '../../engine/ledger/read-ledger.ts';
import { limitProgramsTo } from '../../load/programs/run-program.ts';
import { systemClock } from '../../model/clock.ts';
import { toJsonText } from '../../model/json.ts';
import { fullNameOf } from '../../model/object.ts';
import { InputError } from '../../model/problem.ts';
import { droppedValueWarnings } from '../../revision/chart-releases.ts';
import type { Desired } from '../../revision/revision.ts';
import type { SynthesisResult } from '../api/types.ts';
import { engineClients } from '../context/apply-request.ts';
import type { SynthesisOutput } from '../context/composition-state.ts';
import { ResourceFilter } from '../context/resource-filter.ts';
import { statusMessage } from '../context/status-messages.ts';
import { asSecret } from './composition-values.ts';
import { MOST_RESULTS } from './krm-function.ts';
import {
  errorFrom,
  errorToSend,
  READS,
  withoutFunctions,
  type FromRenderer,
  type ReadRequest,
  type RenderJob,
  type RenderReads,
  type ToRenderer,
} from './render-messages.ts';
import { LARGEST_OUTPUT_MIB } from './run-command.ts';
import { unpackSource } from './source-files.ts';
import { desiredOf } from './validate-output.ts';

const LONGEST_PROGRAM = 60_000;

/** Renders the one source that the controller sends. The controller then kills this process. */
export function serveRender(): void {
  if (!process.send) throw new InputError('Only the controller runs this command.');
  const send = (message: FromRenderer): unknown => process.send!(message);
  const pending: { resolve: (value: unknown) => void; reject: (error: Error) => void }[] = [];
  const ask = (question: ReadRequest): Promise<unknown> =>
    new Promise((resolve, reject) =>
      send({ type: 'question', id: pending.push({ resolve, reject }) - 1, ...question }),
    );
  limitProgramsTo(LONGEST_PROGRAM);
  // The controller has died, and can no longer kill this group.
  process.on('disconnect', () => process.kill(-process.pid, 'SIGKILL'));
  process.on('message', (message: ToRenderer) => {
    if (message.type === 'job') {
      render(message.job, ask)
        .then((output) => send({ type: 'output', output }))
        .catch((error) => send({ type: 'failure', error: errorToSend(error) }));
    } else if (message.error) pending[message.id]!.reject(errorFrom(message.error));
    else pending[message.id]!.resolve(message.value);
  });
}

async function render(job: RenderJob, ask: (question: ReadRequest) => Promise<unknown>): Promise<SynthesisOutput> {
  const reads = READS.map((method) => [method, (...args: unknown[]) => ask({ method, args })]);
  let stored: Promise<Ledger | undefined> | undefined;
  const ledger = (): Promise<Ledger | undefined> =>
    (stored ??= ask({ method: 'ledger', args: [] }) as Promise<Ledger | undefined>);
  const output = await renderSource(job, { cluster: Object.fromEntries(reads) as Cluster, ledger });
  // The limit is that of a Synthesizer, since the controller's main thread has to hash and compress the output.
  let size = 0;
  for (const { object } of output.desired.entries) {
    size += toJsonText(object.body).length;
    if (size > LARGEST_OUTPUT_MIB * 2 ** 20)
      throw new InputError(`its objects take more than ${LARGEST_OUTPUT_MIB} MiB`);
  }
  return withoutFunctions(output) as SynthesisOutput;
}

/** Renders a source as the command line does. It reads as the tenant. */
async function renderSource(job: RenderJob, { cluster, ledger }: RenderReads): Promise<SynthesisOutput> {
  const { composition } = job;
  const { git, adopt, allowEmpty } = composition.spec;
  const filter = new ResourceFilter(job.resourceFilter);
  const source = await unpackSource(job);
  const secrets = source.secretValues?.map(asSecret);
  const finish = ({ entries, rules }: Desired): Desired => {
    if (!allowEmpty && !entries.some(({ object, virtual }) => !virtual && isWritten(object))) {
      const what = git ? `${posix.join('.', git.path)} has no objects at this commit` : 'The chart renders no objects';
      throw new InputError(`${what}. Set spec.allowEmpty if that is meant.`);
    }
    return desiredOf(entries, rules, composition, filter);
  };
  const clients = engineClients(cluster, systemClock);
  const options = { order: 'declared' as const, adopt, finish, ledger, secrets };
  const { request, warnings } = await requestFromSource(clients, filter.stackOf(composition), source, options);
  const { desired, predecessor, generated, referencedSecrets, unrendered } = request;
  const dropped = droppedValueWarnings(((await ledger())?.revision ?? predecessor)?.releases, desired.releases);
  const results = [
    ...[...dropped, ...warnings].map((message): SynthesisResult => ({
      message: statusMessage(message),
      severity: 'warning',
    })),
    ...(generated ?? []).map(({ object, path: field }): SynthesisResult => {
      return { message: `${field.join('.')} of ${fullNameOf(object)} keeps its generated value.`, severity: 'info' };
    }),
  ];
  return {
    desired,
    results: results.slice(0, MOST_RESULTS),
    fromCluster: { predecessor, generated, referencedSecrets, unrendered },
  };
}
