// Renders a tenant's commit in a process of its own, which can be starved, killed or run out of memory alone.
import { execFile, spawn } from 'node:child_process';
import { readFile, writeFile } from 'node:fs/promises';
import { killGroup } from '../../load/programs/run-program.ts';
import type { SynthesisOutput } from '../context/composition-state.ts';
import {
  errorFrom,
  errorToSend,
  withoutFunctions,
  type FromRenderer,
  type ReadRequest,
  type RenderJob,
  type RenderReads,
  type ToRenderer,
} from './render-messages.ts';

const HEAP_MIB = 1024;
/** The memory limit for each process of the group, Helm and Kustomize included. */
const MEMORY_MIB = 2048;
/** A render that has used more CPU time gets a lower priority than the controller and shorter renders. */
const CPU_SECONDS_AT_FULL_PRIORITY = 3;
const TICKS_PER_SECOND = 100;
/** A tenth of an ordinary share, so that it still ends on a busy machine. */
const NICENESS = '10';
const CPU_POLL = 1000;

/**
 * The process leads a group, which holds all the programs that it starts, and has been killed when this settles.
 * `scratch` takes the temporary files of the group, which has no chance to remove them.
 */
export function renderInProcess(
  job: RenderJob,
  scratch: string,
  reads: RenderReads,
  signal: AbortSignal,
): Promise<SynthesisOutput> {
  const command = [process.execPath, `--max-old-space-size=${HEAP_MIB}`, process.argv[1]!, 'render-for-controller'];
  const child = spawn('/bin/sh', withinLimits(command), {
    // A tenant's chart must not get the credentials of a repository that the controller's user has added.
    env: { ...process.env, TMPDIR: scratch, HELM_REPOSITORY_CONFIG: `${scratch}/repositories.yaml` },
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    serialization: 'advanced',
    detached: true,
  });
  // A process that has ended is reported by its exit.
  const send = (message: ToRenderer): unknown => child.send(message, () => undefined);
  const stop = (): void => killGroup(child);
  signal.addEventListener('abort', stop);
  const cpuWatch = lowerPriorityWhenBusy(child.pid!);
  return new Promise<SynthesisOutput>((resolve, reject) => {
    child.on('message', (message: FromRenderer) => {
      if (message.type === 'output') return resolve(message.output);
      if (message.type === 'failure') return reject(errorFrom(message.error));
      read(reads, message)
        .then((value) => send({ type: 'answer', id: message.id, value }))
        .catch((error) => send({ type: 'answer', id: message.id, error: errorToSend(error) }));
    });
    child.on('error', reject).on('exit', (code, killer) => {
      const ending = killer ?? `exit code ${code}`;
      reject(new Error(`rendering ended with ${ending}; it may use ${HEAP_MIB} MiB of memory`));
    });
    send({ type: 'job', job });
  }).finally(() => {
    signal.removeEventListener('abort', stop);
    clearInterval(cpuWatch);
    stop();
  });
}

/** The arguments with which /bin/sh runs a command within the memory limit. `largestFile` is in bytes. */
export function withinLimits(command: readonly string[], largestFile?: number): string[] {
  const limits = ['-c 0', `-d ${MEMORY_MIB * 1024}`, ...(largestFile ? [`-f ${largestFile / 512}`] : [])];
  return ['-c', `${limits.map((limit) => `ulimit ${limit}; `).join('')}exec "$@"`, 'sh', ...command];
}

async function read({ cluster, ledger }: RenderReads, { method, args }: ReadRequest): Promise<unknown> {
  if (method === 'ledger') return withoutFunctions(await ledger());
  return (cluster[method] as (...args: unknown[]) => unknown)(...args);
}

/** What a process and its descendants have used so far. Where there is no /proc, they seem to use none. */
async function cpuSecondsOf(pid: number): Promise<number> {
  const read = (name: string): Promise<string> => readFile(`/proc/${pid}/${name}`, 'utf8').catch(() => '');
  const [stat, children] = await Promise.all([read('stat'), read(`task/${pid}/children`)]);
  // The user and system times of the process and of its ended children are fields 14 to 17, and its name is field 2.
  const ticks = stat.slice(stat.lastIndexOf(')')).split(' ').slice(12, 16);
  const below = await Promise.all((children.match(/\d+/g) ?? []).map((child) => cpuSecondsOf(Number(child))));
  return [...ticks.map((each) => Number(each) / TICKS_PER_SECOND), ...below].reduce((sum, each) => sum + each, 0);
}

/** Lowers the priority of a `detached` process's group, as far as the system allows. */
function lowerPriorityWhenBusy(leader: number): NodeJS.Timeout {
  const look = async (): Promise<void> => {
    if ((await cpuSecondsOf(leader)) < CPU_SECONDS_AT_FULL_PRIORITY) return;
    clearInterval(timer);
    execFile('renice', ['-n', NICENESS, '-g', String(leader)], () => undefined);
    // Outside a container, Linux shares the CPU between sessions first, and the group is a session of its own.
    await writeFile(`/proc/${leader}/autogroup`, NICENESS).catch(() => undefined);
  };
  const timer = setInterval(() => void look(), CPU_POLL);
  return timer;
}
