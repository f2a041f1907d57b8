import type { PostRenderer } from '../config/chart-options.ts';
import type { LiveOptions, ReusedValues } from '../config/load-options.ts';
import type { Folder } from '../files/confine.ts';

export const LONGEST_RELEASE_NAME = 53;

export type Values = { readonly path: string } | { readonly text: string };

export interface Release {
  readonly chart: Folder;
  readonly name: string;
  readonly namespace: string;
  readonly reused?: ReusedValues;
  /** Later ones win. */
  readonly values: readonly Values[];
  /** Each is `key=value`, in Helm's own syntax. */
  readonly set?: readonly string[];
  readonly setString?: readonly string[];
  readonly setJson?: readonly string[];
  readonly setLiteral?: readonly string[];
  readonly setFile?: readonly ({ readonly key: string } & Values)[];
  readonly postRenderer?: PostRenderer;
  /** Takes the place of the chart's values.yaml, as a HelmRelease's valuesFiles do. */
  readonly defaults?: string;
  /** The values that came from Secrets, which are masked in Helm's errors. */
  readonly secretValues?: readonly string[];
  readonly skipCrds?: boolean;
  readonly skipTests?: boolean;
  readonly skipSchema?: boolean;
  readonly kubeVersion?: string;
  readonly apiVersions?: readonly string[];
  readonly live?: LiveOptions;
  /** Render its notes in a load without a cluster too. */
  readonly withNotes?: boolean;
}

export function releaseNameFrom(name: string): string {
  const fitted = name
    .toLowerCase()
    .replace(/[^a-z0-9.-]+/g, '-')
    .slice(0, LONGEST_RELEASE_NAME);
  return fitted.replace(/^[.-]+|[.-]+$/g, '') || 'release';
}

/** Builds a `--set` pair, escaping commas unless the value is a list in braces. */
export function assignment(key: string, value: string): string {
  return `${key}=${/^\{.*\}$/s.test(value) ? value : value.replace(/(?<!\\),/g, '\\,')}`;
}
