import type { Path } from '../../model/json.ts';
import type { Workload } from '../../model/workload.ts';
import type { ObjectIndex } from '../builder/object-index.ts';
import { asKubectl } from '../containers/api-tools.ts';
import { parseArguments } from '../containers/arguments.ts';
import { containerRuns } from '../containers/container-runs.ts';
import { isKnown } from '../shell/state.ts';

export interface KubectlCall {
  /** The words that are not flags: the verb, then what it acts on. */
  readonly words: readonly string[];
  readonly flags: ReadonlyMap<string, string>;
  /** The container cannot succeed unless the call does. */
  readonly isRequired: boolean;
  /** A loop repeats it until it gives what the script wants. */
  readonly isRetried: boolean;
  /** The script may leave the call out, or provides for its failure. */
  readonly optional: boolean;
  /** Set if the container runs another tool, which does what this call would. */
  readonly tool?: string;
  readonly path: Path;
}

const ALIASES: Readonly<Record<string, string>> = {
  n: 'namespace',
  l: 'selector',
  p: 'patch',
  A: 'all-namespaces',
  f: 'filename',
  o: 'output',
};
const TAKES_VALUE = `n l p f o namespace selector patch filename output for timeout type context kubeconfig server
  field-selector grace-period request-timeout from-literal from-file cert key template`.split(/\s+/);

/** Lists the calls that must end before the workload is ready: those of init containers, and all those of a Job. */
export function blockingCalls(index: ObjectIndex, workload: Workload): KubectlCall[] {
  return containerRuns(index, workload).flatMap(({ mustSucceed, calls, commandPath: path }) =>
    (mustSucceed ? calls() : []).flatMap((call) =>
      asKubectl(call).map(({ args, tool }): KubectlCall => {
        const { words, flags } = parseArguments(args, TAKES_VALUE);
        const named = new Map([...flags].map(([name, values]) => [ALIASES[name] ?? name, values.at(-1)!]));
        const { isRequired, isRetried, isUnconditional } = call;
        return { words, flags: named, isRequired, isRetried, optional: !isRequired && !isUnconditional, tool, path };
      }),
    ),
  );
}

export function callsKubectl(index: ObjectIndex, workload: Workload): boolean {
  return blockingCalls(index, workload).some((call) => !call.optional);
}

export function reachesOwnCluster({ flags }: KubectlCall): boolean {
  return !['context', 'kubeconfig', 'server', 'dry-run'].some((flag) => flags.has(flag));
}

/** A namespace from an unknown variable is usually `home`, that of the pod. */
export function namespaceOf({ flags }: KubectlCall, home: string): string {
  const given = flags.get('namespace');
  return given !== undefined && isKnown(given) ? given : home;
}
