// Renders a tenant's commit in a process of its own, which can be starved, killed or run out of memory alone.
import { spawn, type ChildProcess } from 'node:child_process';
import type { Cluster } from '../../cluster/port.ts';
import type { Ledger } from '../../engine/ledger/read-ledger.ts';
import { killGroup } from '../../load/programs/run-program.ts';
import type { SynthesisOutput } from '../context/composition-state.ts';
import { cpuSecondsOf, lowerPriorityOf } from './cpu-priority.ts';
import {
  errorFrom,
  errorToSend,
  withoutFunctions,
  type FromRenderer,
  type ReadRequest,
  type RenderJob,
  type ToRenderer,
} from './render-messages.ts';

const HEAP_MIB = 1024;
/** The memory limit for each process of the group, Helm and Kustomize included. */
const MEMORY_MIB = 2048;
/** A render that has used more CPU time gets a lower priority than the controller and shorter renders. */
const CPU_SECONDS_AT_FULL_PRIORITY = 3;
const CPU_POLL = 1000;

/** What the controller reads for a render process, which has no connection of its own. */
export interface RenderReads {
  readonly cluster: Cluster;
  readonly ledger: () => Promise<Ledger | undefined>;
}

/** One render. The process leads a group, which holds all the programs that it starts. */
export class RenderProcess {
  readonly #child: ChildProcess;
  readonly #reads: RenderReads;

  /** `scratch` takes the temporary files of the group, which has no chance to remove them when it is killed. */
  constructor(scratch: string, reads: RenderReads) {
    const limited = `ulimit -c 0; ulimit -d ${MEMORY_MIB * 1024}; exec "$@"`;
    const command = [process.execPath, `--max-old-space-size=${HEAP_MIB}`, process.argv[1]!, 'render-for-controller'];
    this.#reads = reads;
    this.#child = spawn('/bin/sh', ['-c', limited, 'sh', ...command], {
      env: { ...process.env, TMPDIR: scratch },
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
      serialization: 'advanced',
      detached: true,
    });
  }

  /** When it settles, the group has been killed. */
  render(job: RenderJob, signal: AbortSignal): Promise<SynthesisOutput> {
    const child = this.#child;
    const stop = (): void => killGroup(child);
    signal.addEventListener('abort', stop);
    const cpuWatch = this.#watchCpu();
    return new Promise<SynthesisOutput>((resolve, reject) => {
      child.on('message', (message: FromRenderer) => {
        if (message.type === 'output') resolve(message.output);
        else if (message.type === 'failure') reject(errorFrom(message.error));
        else this.#answer(message.id, message);
      });
      child.on('error', reject).on('exit', (code, killer) => {
        const ending = killer ?? `exit code ${code}`;
        reject(new Error(`rendering ended with ${ending}; it may use ${HEAP_MIB} MiB of memory`));
      });
      this.#send({ type: 'job', job });
    }).finally(() => {
      signal.removeEventListener('abort', stop);
      clearInterval(cpuWatch);
      stop();
    });
  }

  #watchCpu(): NodeJS.Timeout {
    const pid = this.#child.pid!;
    const look = async (): Promise<void> => {
      if ((await cpuSecondsOf(pid)) < CPU_SECONDS_AT_FULL_PRIORITY) return;
      clearInterval(timer);
      lowerPriorityOf(pid);
    };
    const timer = setInterval(() => void look(), CPU_POLL);
    return timer;
  }

  #answer(id: number, { method, args }: ReadRequest): void {
    const { cluster, ledger } = this.#reads;
    const read = async (): Promise<unknown> =>
      method === 'ledger'
        ? withoutFunctions(await ledger())
        : (cluster[method] as (...args: unknown[]) => unknown)(...args);
    read()
      .then((value) => this.#send({ type: 'answer', id, value }))
      .catch((error) => this.#send({ type: 'answer', id, error: errorToSend(error) }));
  }

  #send(message: ToRenderer): void {
    // A process that has ended is reported by its exit.
    this.#child.send(message, () => undefined);
  }
}
