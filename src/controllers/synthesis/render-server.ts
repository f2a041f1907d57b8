// The code that runs inside a render process.
import type { Cluster } from '../../cluster/port.ts';
import type { Ledger } from '../../engine/ledger/read-ledger.ts';
import { limitProgramsTo } from '../../load/programs/run-program.ts';
import { toJsonText } from '../../model/json.ts';
import { InputError } from '../../model/problem.ts';
import type { SynthesisOutput } from '../context/composition-state.ts';
import { renderCommit } from './render-commit.ts';
import {
  errorFrom,
  errorToSend,
  READS,
  withoutFunctions,
  type FromRenderer,
  type ReadRequest,
  type RenderJob,
  type ToRenderer,
} from './render-messages.ts';

const LONGEST_PROGRAM = 60_000;
/** The same limit as for a Synthesizer, since the controller's main thread has to hash and compress the output. */
const LARGEST_OUTPUT_MIB = 64;

/** Renders the one commit that the controller sends. The controller then kills this process. */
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
  const ledger = (): Promise<Ledger | undefined> => ask({ method: 'ledger', args: [] }) as Promise<Ledger | undefined>;
  const output = await renderCommit(job, { cluster: Object.fromEntries(reads) as Cluster, ledger });
  let size = 0;
  for (const { object } of output.desired.entries) {
    size += toJsonText(object.body).length;
    if (size > LARGEST_OUTPUT_MIB * 2 ** 20)
      throw new InputError(`its objects take more than ${LARGEST_OUTPUT_MIB} MiB`);
  }
  return withoutFunctions(output) as SynthesisOutput;
}
