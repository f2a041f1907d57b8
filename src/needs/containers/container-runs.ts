// What each container of a workload runs. This is the one reader of commands.
import { cached } from '../../model/collections.ts';
import { listAt, textAt, textsAt, type Json, type Path } from '../../model/json.ts';
import type { Workload } from '../../model/workload.ts';
import type { ObjectIndex } from '../builder/object-index.ts';
import { callsOf, SHELL, type Call, type Surroundings } from '../shell/calls.ts';
import { UNKNOWN } from '../shell/state.ts';
import type { Result } from '../shell/utilities.ts';
import { isKubectl, usesApi } from './api-tools.ts';
import { parseArguments } from './arguments.ts';
import { isClient } from './clients.ts';
import { environmentOf, expandedByKubelet, mountedFile, type Environment } from './environment.ts';

/** The program that an image runs if the container gives no `command`, by the last part of the image's name. */
const ENTRYPOINTS = new Map(
  Object.entries({
    kubectl: 'kubectl',
    curl: 'curl',
    'kube-webhook-certgen': 'kube-webhook-certgen',
    'ingress-nginx-kube-webhook-certgen': 'kube-webhook-certgen',
    'mirrored-ingress-nginx-kube-webhook-certgen': 'kube-webhook-certgen',
    'nginx-gateway-fabric': 'nginx-gateway-fabric',
    'k8s-wait-for': 'wait_for.sh',
    'kubernetes-entrypoint': 'kubernetes-entrypoint',
    'wait-for-it': 'wait-for-it',
    'wait-for': 'wait-for',
    wait4x: 'wait4x',
    dockerize: 'dockerize',
    'docker-compose-wait': 'docker-compose-wait',
  }),
);

export interface ContainerRun {
  /** The container, from the root of the manifest. */
  readonly path: Path;
  readonly image: string;
  /** Where its command is written. */
  readonly commandPath: Path;
  /** Whether it must end, and succeed, before the workload is ready: an init container, or any container of a Job. */
  readonly mustSucceed: boolean;
  /** The variables and the command are read on first use. */
  readonly environment: () => Environment;
  readonly calls: () => readonly Call[];
}

const runsByIndex = new WeakMap<ObjectIndex, Map<Workload, ContainerRun[]>>();

export function containerRuns(index: ObjectIndex, workload: Workload): readonly ContainerRun[] {
  const { spec, specPath, runs } = workload;
  const read = (field: string, container: Json, position: number): ContainerRun => {
    const path = [...specPath, field, position];
    const ends = runs === 'task' || (runs === 'service' && field === 'initContainers');
    let known: Environment | undefined;
    const environment = (): Environment => (known ??= environmentOf(index, workload, container));
    let calls: Call[] | undefined;
    return {
      path,
      image: textAt(container, 'image') ?? '',
      commandPath: [...path, textsAt(container, 'args').length > 0 ? 'args' : 'command'],
      mustSucceed: ends && textAt(container, 'restartPolicy') !== 'Always',
      environment,
      calls: () =>
        (calls ??= callsOf(
          argvOf(container, environment()),
          surroundingsOf(index, workload, container, environment()),
        )),
    };
  };
  return cached(
    cached(runsByIndex, index, () => new Map<Workload, ContainerRun[]>()),
    workload,
    () =>
      ['initContainers', 'containers'].flatMap((field) => listAt(spec, field).map((one, at) => read(field, one, at))),
  );
}

export function isKnownProgram(program: string): boolean {
  return isClient(program) || usesApi(program);
}

function argvOf(container: Json, { variables }: Environment): string[] {
  const [command = [], args = []] = ['command', 'args'].map((field) =>
    textsAt(container, field).map((word) => expandedByKubelet(word, variables)),
  );
  if (command.length > 0) return [...command, ...args];
  const first = args[0]?.split('/').at(-1) ?? '';
  // Most images have no entry point, or one that ends by running its arguments.
  if (SHELL.test(first) || isKnownProgram(first)) return args;
  const image = (textAt(container, 'image') ?? '').split('/').at(-1)!.split(/[:@]/)[0]!;
  return [ENTRYPOINTS.get(image) ?? UNKNOWN, ...args];
}

function surroundingsOf(
  index: ObjectIndex,
  workload: Workload,
  container: Json,
  environment: Environment,
): Surroundings {
  const linked = (name: string): string | undefined => {
    // The kubelet sets this variable for each Service of the namespace.
    const service = /^(\w+)_SERVICE_HOST$/.exec(name)?.[1]!.toLowerCase().replaceAll('_', '-');
    return service && index.find(workload.object, 'Service', service).length > 0 ? service : undefined;
  };
  return {
    variable: (name) =>
      environment.variables.get(name) ?? linked(name) ?? (environment.hasMore && name !== 'IFS' ? UNKNOWN : undefined),
    file: (path) => mountedFile(index, workload, container, path),
    isKnownProgram,
    failureOf,
  };
}

function failureOf(program: string, args: readonly string[], withErrors: boolean): Result | undefined {
  // dig succeeds for a name that does not exist, and so does kubectl for a list that is empty.
  if (program === 'dig') return { ok: true, output: args.includes('+short') ? '' : UNKNOWN };
  if (isKubectl(program)) {
    const { words, flags } = parseArguments(args, ['l', 'selector', 'n', 'namespace', 'o', 'output']);
    const mayBeEmpty = ['l', 'selector', 'ignore-not-found'].some((flag) => flags.has(flag));
    return { ok: words[0] === 'get' && mayBeEmpty, output: withErrors ? UNKNOWN : '' };
  }
  if (!isClient(program) || program === 'nslookup' || program === 'host') return undefined;
  return { output: args.some((arg) => arg.includes('%{http_code}')) ? '000' : '' };
}
