// `tideway/synthesizer`: write a Synthesizer's program in TypeScript. It has no dependencies.
import { text } from 'node:stream/consumers';

const LIST = { apiVersion: 'config.kubernetes.io/v1', kind: 'ResourceList' };
const INPUT_KEY = 'eno.azure.io/input-key';

/** A Kubernetes object. The types of `@kubernetes/client-node` and the like fit it too. */
export interface Manifest {
  apiVersion?: string;
  kind?: string;
  metadata?: {
    name?: string;
    namespace?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
  };
}

export interface Result {
  message: string;
  severity: 'error' | 'warning' | 'info';
}

export interface ResourceList {
  apiVersion?: string;
  kind?: string;
  items?: Manifest[] | null;
  results?: Result[];
}

export interface Context {
  readonly composition: { readonly name: string; readonly namespace: string };
  /** The Composition's `synthesisEnv`, among the rest. */
  readonly env: Readonly<Record<string, string | undefined>>;
  /** Shown in the Composition's status, and as an Event. */
  readonly warn: (message: string) => void;
}

/**
 * `Inputs` has one field for each of the Synthesizer's refs, under its key. Returning nothing but an empty list prunes
 * everything; throwing leaves the running revision alone.
 */
export type Synthesize<Inputs> = (inputs: Inputs, context: Context) => Outputs | Promise<Outputs>;
export type Outputs = readonly (Manifest | (Manifest & Record<string, unknown>))[];

/** Runs a synthesizer on a ResourceList, with no I/O: for its tests. */
export async function evaluate<Inputs>(
  synthesize: Synthesize<Inputs>,
  { items }: ResourceList,
  env: Context['env'] = {},
): Promise<ResourceList> {
  const inputs = Object.fromEntries((items ?? []).map((item) => [item.metadata?.annotations?.[INPUT_KEY] ?? '', item]));
  const results: Result[] = [];
  const composition = { name: env.COMPOSITION_NAME ?? '', namespace: env.COMPOSITION_NAMESPACE ?? '' };
  const warn = (message: string): void => void results.push({ message, severity: 'warning' });
  try {
    return { ...LIST, items: [...(await synthesize(inputs as Inputs, { composition, env, warn }))], results };
  } catch (error) {
    const message = error instanceof Error ? error.message : String(error);
    return { ...LIST, results: [{ message, severity: 'error' }, ...results] };
  }
}

/** The whole of a synthesizer's program: reads standard input, and writes standard output. Log with `console.error`. */
export async function run<Inputs>(synthesize: Synthesize<Inputs>): Promise<void> {
  const input = JSON.parse(await text(process.stdin)) as ResourceList;
  process.stdout.write(`${JSON.stringify(await evaluate(synthesize, input, process.env))}\n`);
}
