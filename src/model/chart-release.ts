import { valueAt, type Json, type JsonObject, type Path } from './json.ts';

/** A chart, by its Chart.yaml. */
export interface Chart {
  readonly name: string;
  readonly version: string;
  readonly appVersion?: string;
}

/** What the user gave a chart, merged as Helm merges it, without the chart's defaults. */
export interface UserValues {
  readonly tree: JsonObject;
  /** The numbers that came from `--set`. Helm takes them as integers, and those of a file as floats. */
  readonly integers: readonly Path[];
  /** The values that came from a Secret, or whose key a Secret's template uses. */
  readonly secrets: readonly Path[];
  /** They are those of a Helm release that was taken over, and the user has given none since. */
  readonly inherited?: boolean;
}

/** One chart as it was rendered for a revision. */
export interface ChartRelease {
  readonly name: string;
  readonly namespace: string;
  /** The key of the object whose child stack it is. A chart among the paths has none. */
  readonly owner?: string;
  readonly chart: Chart;
  /** Absent if Helm read them and Tideway could not. */
  readonly values?: UserValues;
  /** What NOTES.txt rendered to. */
  readonly notes?: string;
}

/** Reads the contents of a Chart.yaml, in which a version may be written as a number. */
export function chartIn(metadata: Json | undefined): Chart {
  const field = (name: keyof Chart): string => {
    const value = valueAt(metadata, name) ?? '';
    return typeof value === 'object' ? '' : String(value);
  };
  const appVersion = field('appVersion');
  return { name: field('name'), version: field('version'), ...(appVersion && { appVersion }) };
}

/** `shop-1.4.2`, as Helm lists it. */
export function chartLabel({ name, version }: Chart): string {
  return `${name}-${version}`;
}

export function ownReleases(releases: readonly ChartRelease[] = []): ChartRelease[] {
  return releases.filter(({ owner }) => owner === undefined);
}

/** The notes of the charts among the paths. */
export function notesOf(releases: readonly ChartRelease[] | undefined): string | undefined {
  const notes = ownReleases(releases).flatMap((release) => release.notes ?? []);
  return notes.join('\n') || undefined;
}
